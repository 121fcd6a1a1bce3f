// One drawing of the room: from above (x, y) or from the side (x, z).

import { $, rebuild, set, svg } from "./dom.js";
import { Handles } from "./handles.js";
import { clamp, fromView, minus, pointOf, radians, toCentimetres, toView } from "./scene.js";

const MARGIN_PX = { left: 34, right: 22, top: 22, bottom: 30 };
const OPEN_REACH_M = [3.2, 3.2, 2]; // shown on each side of an array that has no room
const LETTER_PX = 7.5;
const TRAIL_STEPS = 6;

export const colourOf = (talker) => `talker-${talker.id % 4}`;
export const seatName = ({ name, number }) => name ?? `Seat ${number}`;
export const loudspeakerName = ({ name, number }) => name ?? `Loudspeaker ${number ?? ""}`.trim();

class View {
  #talkers = new Map();
  #scene = null;
  #bounds = null;

  /** `up` is the axis that points up the screen: 1 or 2. */
  constructor(element, up) {
    this.element = element;
    this.up = up;
    const names = ["floor", "zones", "walls", "things", "labels", "talkers", "array", "handles"];
    this.layers = Object.fromEntries(names.map((name) => [name, element.appendChild(svg("g", {}))]));
    this.walls = Array.from({ length: 4 }, () => this.layers.walls.appendChild(svg("path", { class: "wall" })));
    this.handles = new Handles(this, this.layers.handles);
    set(this.layers.zones, { "clip-path": `url(#inside-${up})` });
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      this.#draw();
    }).observe(element);
  }

  /** See scene.js and handles.js. */
  show(scene, handles = []) {
    [this.#scene, this.handles.list] = [scene, handles];
    this.#draw();
  }

  /** `trails` maps a talker's id to its recent points, oldest first. */
  follow(talkers, zones, trails) {
    if (!this.scale) return;
    for (const layer of [this.layers.zones, this.layers.labels]) {
      for (const part of layer.children) part.classList.toggle("on", zones[part.dataset.zone] === true);
    }
    for (const [id, { group }] of this.#talkers) {
      if (!talkers.some((talker) => talker.id === id)) {
        group.remove();
        this.#talkers.delete(id);
      }
    }
    for (const talker of talkers) this.#move(talker, trails.get(talker.id) ?? []);
  }

  pixel(point) {
    return this.#project(toView(this.#scene, this.#lifted(point)));
  }

  /** The point at a pixel, to the centimetre. The axis that this view cannot show comes from `base`. */
  pointAt([left, top], base = this.#scene.centre) {
    const point = toView(this.#scene, this.#lifted(base));
    point[0] = (left - this.origin[0]) / this.scale;
    point[this.up] = (this.origin[1] - top) / this.scale;
    return toCentimetres(fromView(this.#scene, point));
  }

  path(points) {
    return points.map((point) => this.pixel(point).join()).join(" ");
  }

  /** A zone's corner has no height. */
  #lifted([x, y, z = this.#scene.centre[2]]) {
    return [x, y, z];
  }

  #project(point) {
    return [this.origin[0] + point[0] * this.scale, this.origin[1] - point[this.up] * this.scale];
  }

  #draw() {
    const scene = this.#scene;
    if (!scene || !this.size?.[0]) return;
    if (!this.handles.isDragging) this.#fit(); // or the plan would shrink away under the finger
    const placed = (...data) => [this.scale, this.origin, scene.axes, scene.centre, scene.box, ...data];
    rebuild(this.layers.floor, placed(scene.typed, scene.isTyped, scene.outline), () =>
      scene.box ? this.#floor() : this.#rings(),
    );
    rebuild(this.layers.zones, placed(scene.zones), () => scene.zones.map((zone) => this.#zone(zone)));
    const things = [scene.turns, scene.heard, scene.wanted, scene.seats, scene.loudspeakers];
    rebuild(this.layers.things, placed(things), () => (this.up === 1 ? this.#things() : []));
    rebuild(this.layers.labels, placed(scene.zones), () =>
      this.up === 1 ? scene.zones.map((zone) => this.#label(zone)) : [],
    );
    rebuild(this.layers.array, placed(scene.arrowTo), () => this.#array());
    this.#drawWalls();
    this.handles.draw();
  }

  #fit() {
    const { box, centre, alsoShown = [] } = this.#scene;
    const reach = (sign) => centre.map((value, i) => value + sign * OPEN_REACH_M[i]);
    const points = [
      box?.low ?? reach(-1),
      box?.high ?? reach(1),
      ...alsoShown.map((point) => toView(this.#scene, this.#lifted(point))),
    ];
    const [low, high] = [Math.min, Math.max].map((end) =>
      [0, 1, 2].map((i) => end(...points.map((point) => point[i]))),
    );
    const space = [this.size[0] - MARGIN_PX.left - MARGIN_PX.right, this.size[1] - MARGIN_PX.top - MARGIN_PX.bottom];
    this.scale = Math.min(space[0] / (high[0] - low[0]), space[1] / (high[this.up] - low[this.up]));
    this.origin = [
      MARGIN_PX.left + space[0] / 2 - ((low[0] + high[0]) / 2) * this.scale,
      MARGIN_PX.top + space[1] / 2 + ((low[this.up] + high[this.up]) / 2) * this.scale,
    ];
  }

  get #outline() {
    return this.up === 1 && this.#scene.outline;
  }

  #edges({ low, high }) {
    const [[left, bottom], [right, top]] = [this.#project(low), this.#project(high)];
    return { left, right, top, bottom };
  }

  #rect(box, attributes) {
    const { left, right, top, bottom } = this.#edges(box);
    return svg("rect", {
      x: left,
      y: top,
      width: Math.abs(right - left),
      height: Math.abs(bottom - top),
      ...attributes,
    });
  }

  #floor() {
    const { box, typed, isTyped } = this.#scene;
    const { left, right, top, bottom } = (this.#bounds = this.#edges(box));
    const step = Math.max(1, 10 ** Math.ceil(Math.log10(20 / this.scale)));
    const ticks = (axis) => {
      const from = isTyped ? 0 : box.low[axis];
      return Array.from({ length: Math.floor((box.high[axis] - from) / step) + 1 }, (_, i) => from + i * step);
    };
    const text = (x, y, words, attributes) => svg("text", { class: "tick", x, y, ...attributes }, words);
    const grid = (d) => svg("path", { class: "grid", d, "clip-path": `url(#inside-${this.up})` });
    const shape = (attributes) =>
      this.#outline ? svg("polygon", { points: this.path(this.#outline), ...attributes }) : this.#rect(box, attributes);
    const parts = [shape({ class: "floor" })];
    for (const metres of ticks(0)) {
      const [x] = this.#project([metres, 0, 0]);
      parts.push(grid(`M${x} ${top}V${bottom}`), isTyped && right - x > 40 && text(x, bottom + 16, metres));
    }
    for (const metres of ticks(this.up)) {
      const [, y] = this.#project([0, metres, metres]);
      parts.push(grid(`M${left} ${y}H${right}`), isTyped && y - top > 22 && text(left - 16, y, metres));
    }
    if (isTyped) {
      parts.push(
        text(right - 12, bottom + 16, "x →", { class: "tick axis" }),
        text(left - 19, top + 7, `${"xyz"[this.up]} ↑`, { class: "tick axis" }),
      );
    } else {
      const size = (axis) =>
        box.sure[2 * axis] && box.sure[2 * axis + 1] ? `${(box.high[axis] - box.low[axis]).toFixed(1)} m` : "";
      parts.push(
        text((left + right) / 2, bottom + 17, size(0)),
        text(0, 0, size(this.up), { transform: `translate(${left - 16} ${(top + bottom) / 2}) rotate(-90)` }),
      );
    }
    return [
      ...parts,
      this.#outline && shape({ class: "wall outline" }),
      typed && this.#rect(typed, { class: "typed" }),
      svg("clipPath", { id: `inside-${this.up}` }, shape({})),
    ];
  }

  /** With no walls yet, there is only distance from the array. */
  #rings() {
    const [cx, cy] = this.pixel(this.#scene.centre);
    this.#bounds = { left: 0, top: 0, right: this.size[0], bottom: this.size[1] };
    const rings = [3, 2, 1].flatMap((metres) => [
      svg("circle", { class: "ring", cx, cy, r: metres * this.scale }),
      svg("text", { class: "tick", x: cx, y: cy + metres * this.scale - 10 }, `${metres} m`),
    ]);
    return [...rings, svg("clipPath", { id: `inside-${this.up}` }, svg("rect", { width: "100%", height: "100%" }))];
  }

  /** They last from one drawing to the next, so that one that is found fades in. */
  #drawWalls() {
    const { box, isTyped } = this.#scene;
    const { left, right, top, bottom } = this.#bounds;
    const lines = [
      `M${left} ${top}V${bottom}`,
      `M${right} ${top}V${bottom}`,
      `M${left} ${bottom}H${right}`,
      `M${left} ${top}H${right}`,
    ];
    [0, 1, 2 * this.up, 2 * this.up + 1].forEach((side, i) => {
      const kind = !box || this.#outline ? "unknown" : isTyped || box.sure[side] ? "sure" : "guessed";
      if (this.walls[i].getAttribute("d") !== lines[i] || !this.walls[i].classList.contains(kind))
        set(this.walls[i], { class: `wall ${kind}`, d: lines[i] });
    });
  }

  #zone(zone) {
    const attributes = {
      class: `zone ${zone.ignore ? "ignored" : ""} ${zone.isDraft ? "draft" : ""}`,
      "data-zone": zone.name,
    };
    if (this.up === 1)
      return svg("polygon", { points: this.path(zone.corners ?? this.#sector(zone.azimuth, 100)), ...attributes });
    if (!zone.corners || !zone.height) return null;
    const points = zone.corners.flatMap((corner) => zone.height.map((z) => toView(this.#scene, [...corner, z])));
    const [low, high] = [Math.min, Math.max].map((end) =>
      [0, 1, 2].map((i) => end(...points.map((point) => point[i]))),
    );
    return this.#rect({ low, high }, attributes);
  }

  /** The wedge that runs counter-clockwise between two azimuths. */
  #sector([from, to], reach) {
    const [x, y] = this.#scene.sectorsFrom;
    const width = (((to - from) % 360) + 360) % 360 || 360;
    const arc = Array.from({ length: 25 }, (_, i) => radians(from + (width * i) / 24));
    return [[x, y], ...arc.map((angle) => [x + reach * Math.cos(angle), y + reach * Math.sin(angle)])];
  }

  /** At the top of a shape, where a talker inside it seldom covers the name. */
  #label(zone) {
    const { left, right, top, bottom } = this.#bounds;
    const outline = zone.corners ?? [this.#sector(zone.azimuth, 1.7)[13]];
    const pixels = outline.map((corner) => this.pixel(corner));
    const xs = pixels.map(([x]) => clamp(x, left, right));
    const y = clamp(Math.min(...pixels.map(([, y]) => y)) + (zone.corners ? 15 : 0), top + 14, bottom - 12);
    const [from, to] = [Math.min(...xs), Math.max(...xs)];
    const label = this.#name(zone.name, [(from + to) / 2, y], Math.max(to - from, 90));
    set(label, { class: `zone-name ${zone.ignore ? "ignored" : ""}`, "data-zone": zone.name });
    return label;
  }

  /** Cut to `widthPx`, and kept within the drawing. */
  #name(name, [x, y], widthPx) {
    const [letters, most] = [[...name], Math.floor(widthPx / LETTER_PX)];
    const text = letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : name;
    const half = Math.min((text.length * LETTER_PX) / 2 + 6, this.size[0] / 2);
    return svg("text", { class: "name", x: clamp(x, half, this.size[0] - half), y }, text);
  }

  #things() {
    const { turns = [], heard = [], wanted, seats = [], loudspeakers = [], centre } = this.#scene;
    const at = (point, attributes, ...parts) =>
      svg("g", { transform: `translate(${this.pixel(point)})`, ...attributes }, ...parts);
    const thing = (kind, place, name) => {
      const [x, y] = this.pixel(pointOf(place));
      const icon = at(
        pointOf(place),
        { class: kind },
        svg("circle", { r: 11 }),
        svg("use", { href: `#${kind}-icon`, x: -8, y: -8, width: 16, height: 16 }),
      );
      return [icon, this.#name(name, [x, y + 21], 110)];
    };
    const numbered = (seat) =>
      at(pointOf(seat), { class: "seat unnamed" }, svg("circle", { r: 8 }), svg("text", {}, seat.number));
    return [
      ...turns.map((point) => at(point, { class: "spoken" }, svg("circle", { r: 5 }))),
      ...heard.map((point) => svg("polyline", { class: "heard-from", points: this.path([centre, point]) })),
      ...seats.flatMap((seat) => (seat.name ? thing("seat", seat, seat.name) : numbered(seat))),
      ...loudspeakers.flatMap((loudspeaker) => thing("loudspeaker", loudspeaker, loudspeakerName(loudspeaker))),
      wanted &&
        at(
          wanted,
          { class: "wanted" },
          svg("circle", { class: "ripple", r: 14 }),
          svg("circle", { r: 15 }),
          svg("text", {}, "?"),
        ),
    ];
  }

  #array() {
    const { centre, arrowTo } = this.#scene;
    const at = this.pixel(centre);
    const [x, y] = arrowTo ? minus(this.pixel(arrowTo), at) : [0, 0];
    const turn = `rotate(${(Math.atan2(y, x) * 180) / Math.PI})`;
    const arrow =
      arrowTo && svg("path", { class: "heading", transform: turn, d: `M0 0H${Math.hypot(x, y) + 5}m-7-5 7 5-7 5` });
    return [svg("g", { class: "array", transform: `translate(${at})` }, arrow, svg("use", { href: "#array-icon" }))];
  }

  #move(talker, trail) {
    if (!this.#talkers.has(talker.id)) this.#talkers.set(talker.id, this.#newTalker(talker));
    const { group, bearing, steps, body, radius } = this.#talkers.get(talker.id);
    const [x, y] = this.pixel(pointOf(talker));
    group.classList.toggle("speaking", talker.speaking);
    body.style.transform = `translate(${x}px, ${y}px)`;
    set(radius, { r: talker.radius_m * this.scale });
    set(bearing, { points: this.path([this.#scene.centre, pointOf(talker)]) });
    // Each stretch runs on to the newest point, so the layers add up and the trail fades towards its old end.
    steps.forEach((step, i) => set(step, { points: this.path(trail.slice((trail.length * i) / steps.length)) }));
  }

  #newTalker(talker) {
    const bearing = svg("polyline", { class: "bearing" });
    const steps = Array.from({ length: TRAIL_STEPS }, () => svg("polyline", { class: "trail" }));
    const radius = svg("circle", { class: "radius" });
    const marks = [svg("circle", { class: "ripple", r: 12 }), svg("circle", { class: "dot", r: 12 })];
    const body = svg("g", { class: "body" }, radius, ...marks, svg("text", {}, talker.id));
    const group = svg("g", { class: `talker ${colourOf(talker)}` }, bearing, ...steps, body);
    this.layers.talkers.append(group);
    return { group, bearing, steps, body, radius };
  }
}

export const plan = new View($("#plan"), 1);
export const side = new View($("#side"), 2);
