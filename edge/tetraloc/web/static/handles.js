// What can be moved in a view. A mouse drags. A finger scrolls, until it has picked a handle with a tap: it can then
// drag that one, or tap where it should go. Arrow keys move the one that has the focus.

import { rebuild, set, svg } from "./dom.js";
import { redraw } from "./node.js";

const TAP_PX = 8;
const KEY_STEP_M = 0.05;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KNOB_PX = { corner: 8, centre: 19, turn: 12, mark: 14 };

export class Handles {
  /** Each is {at, kind, name, label, move(point, isExact)}. The name must be its own. */
  list = [];
  /** While something is drawn: takes the point of a press on the background, and may return {move, done}. */
  onPress = null;
  isDragging = false;
  #picked = null; // a name

  constructor(view, layer) {
    this.view = view;
    this.layer = layer;
    const { element } = view;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("keydown", (event) => this.#nudge(event));
    element.addEventListener("touchstart", (event) => this.isDragging && event.preventDefault(), { passive: false });
  }

  get picked() {
    return this.list.find(({ name }) => name === this.#picked);
  }

  draw() {
    if (!this.picked) this.#picked = null;
    rebuild(
      this.layer,
      this.list.map(({ kind, name, label }) => ({ kind, name, label })),
      (list) => list.map(knob),
    );
    this.list.forEach(({ at, name }, i) => {
      set(this.layer.children[i], { transform: `translate(${this.view.pixel(at)})` });
      this.layer.children[i].classList.toggle("picked", name === this.#picked);
    });
    this.view.element.classList.toggle("drawing", Boolean(this.onPress));
  }

  #pixelOf(event) {
    const { left, top } = this.view.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #handleOf({ target }) {
    return this.list[[...this.layer.children].indexOf(target.closest(".handle"))];
  }

  #press(event) {
    if (!event.isPrimary || event.button) return;
    const [start, handle] = [this.#pixelOf(event), this.#handleOf(event)];
    const isHeld = handle?.move && (event.pointerType === "mouse" || handle === this.picked);
    const dragged = this.onPress ? this.onPress(this.view.pointAt(start)) : isHeld ? handle : null;
    const grip = isHeld ? this.view.pixel(handle.at).map((value, i) => value - start[i]) : [0, 0];
    const gesture = new AbortController();
    const listen = (type, listener) => this.view.element.addEventListener(type, listener, { signal: gesture.signal });
    let isTap = true;
    this.isDragging = Boolean(dragged);
    this.view.element.setPointerCapture(event.pointerId);
    listen("pointermove", (moved) => {
      const pixel = this.#pixelOf(moved);
      isTap &&= Math.hypot(pixel[0] - start[0], pixel[1] - start[1]) < TAP_PX;
      if (isTap || !dragged) return;
      dragged.move(
        this.view.pointAt(
          pixel.map((value, i) => value + grip[i]),
          dragged.at,
        ),
      );
      redraw();
    });
    const end = ({ type }) => {
      gesture.abort();
      this.isDragging = false;
      if (dragged && (!isTap || this.onPress)) {
        this.#picked = null;
        dragged.done?.();
      } else if (isTap && type === "pointerup") this.#tap(handle, start);
      redraw();
    };
    listen("pointerup", end);
    listen("pointercancel", end); // the page has begun to scroll
  }

  #tap(handle, pixel) {
    const picked = this.picked;
    this.#picked = handle && handle.name !== picked?.name ? handle.name : null;
    if (handle || !picked) return;
    picked.move(this.view.pointAt(pixel, picked.at));
  }

  #nudge(event) {
    const [handle, arrow] = [this.#handleOf(event), ARROWS[event.key]];
    if (!handle || !arrow) return;
    event.preventDefault();
    const pixel = this.view.pixel(handle.at).map((value, i) => value + arrow[i] * KEY_STEP_M * this.view.scale);
    handle.move(this.view.pointAt(pixel, handle.at), true);
    redraw();
  }
}

function knob({ kind, name, label = "" }) {
  const attributes = {
    class: `handle ${kind}`,
    tabindex: 0,
    role: "button",
    "aria-label": `${name}. The arrow keys move it.`,
  };
  const parts = [
    svg("circle", { class: "reach", r: 22 }),
    svg("circle", { class: "knob", r: KNOB_PX[kind.split(" ")[0]] }),
  ];
  return svg("g", attributes, ...parts, svg("text", {}, label));
}
