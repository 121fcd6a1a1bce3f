// A form is the saved values, with the user's edits laid over them as typed. Only a save or a discard ends an edit.
// A field has `data-key`, which is its place in the values, and `data-type`.

import { $, $$, html, set } from "./dom.js";
import { redraw } from "./node.js";
import { angle, duration, length, points, Problem, whole, wholes } from "./quantities.js";

const single = (read, write = String) => ({
  parse: ([text]) => (text.trim() ? read(text) : null),
  format: (value) => [value == null ? "" : write(value)],
});

/** `blank` gives the value of a box that is left empty beside a filled one. */
const several = (read, blank) => ({
  parse: (texts) => (texts.join("").trim() ? texts.map((text) => (text.trim() ? read(text) : blank())) : null),
  format: (value, inputs) => inputs.map((_, i) => String(value?.[i] ?? "")),
});

const rows = (...axes) =>
  single(
    (text) => points(text, axes),
    (value) => value.map((row) => row.join("  ")).join("\n"),
  );

function needed() {
  throw new Problem("Fill in each of these, or none.");
}

const TYPES = {
  text: single((text) => text.trim()),
  secret: { parse: ([text]) => text, format: () => [""] },
  whole: single(whole),
  wholes: single(wholes, (value) => value.join(", ")),
  duration: single(duration),
  length: single(length),
  lengths: several(length, needed),
  limits: several(length, () => null),
  bearings: several(angle, needed),
  rotation: several(angle, () => 0),
  corners: rows("x", "y"),
  points: rows("x", "y", "z"),
  json: { parse: ([text]) => JSON.parse(text), format: (value) => [JSON.stringify(value || null)] },
  flag: { parse: ([isOn]) => isOn, format: (value, [input]) => [value ?? input.defaultChecked] },
};

const inputsOf = (field) => $$("input, select, textarea", field);
const typeOf = (field) => TYPES[field.dataset.type ?? "text"];
const property = (input) => (input.type === "checkbox" ? "checked" : "value");
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** What this tab has stored, which outlasts a reload. Where storage is barred, leaving the page still asks first. */
export const stored = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {}
  },
};

const forms = [];
const wanted = new WeakMap(); // what each input was last to show
export const isAnyEdited = () => forms.some((form) => form.isEdited);
export const discardAll = () => forms.forEach((form) => form.discard());
addEventListener("beforeunload", (event) => isAnyEdited() && event.preventDefault());

export class Form {
  #values = {};
  #edits;

  /** `onEdit` gets the key of each field that the user changes. */
  constructor(element, onEdit = () => {}) {
    this.element = element;
    this.#edits = new Map(stored.get(element.id));
    forms.push(this);
    element.onsubmit = (event) => event.preventDefault();
    element.oninput = ({ target }) => {
      const field = target.closest("[data-key]");
      this.#edit(
        field,
        inputsOf(field).map((input) => input[property(input)]),
      );
      onEdit(field.dataset.key);
      redraw();
    };
  }

  field(key) {
    return $(`[data-key="${key}"]`, this.element);
  }

  get isEdited() {
    return [...this.#edits].some(([key, texts]) => !same(texts, this.#savedTexts(key)));
  }

  show(values = this.#values) {
    this.#values = values;
    for (const field of $$("[data-key]", this.element)) {
      const texts = this.#texts(field.dataset.key);
      inputsOf(field).forEach((input, i) => {
        // An open list or a word under composition has changed, and has not said so yet.
        const isInUse = input === document.activeElement && wanted.get(input) === texts[i];
        if (input[property(input)] !== texts[i] && !isInUse) input[property(input)] = texts[i];
        wanted.set(input, texts[i]);
      });
    }
  }

  /** What a field shows, or undefined while it cannot be read. */
  get(key) {
    try {
      return typeOf(this.field(key)).parse(this.#texts(key));
    } catch {
      return undefined;
    }
  }

  /** As if it had been typed. */
  put(key, value) {
    const field = this.field(key);
    this.#edit(field, typeOf(field).format(value, inputsOf(field)));
    this.show();
  }

  /** The edits as nested `changes`, and the `problems` of those that cannot be read. `settle` ends just these edits. */
  read() {
    const [changes, problems, edits] = [{}, {}, [...this.#edits]];
    for (const [key, texts] of edits) {
      const path = key.split(".");
      try {
        const [value, last] = [typeOf(this.field(key)).parse(texts), path.pop()];
        path.reduce((parent, name) => (parent[name] ??= {}), changes)[last] = value;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        problems[key] = error.message;
      }
    }
    const settle = () => {
      for (const [key, texts] of edits) if (same(texts, this.#edits.get(key))) this.#edits.delete(key);
      this.#store();
    };
    return { changes, problems, settle };
  }

  discard() {
    this.#edits.clear();
    this.#store();
    this.showProblems({});
  }

  /** Puts each problem beside its field, and returns the messages of those that have none. */
  showProblems(problems) {
    const fields = $$("[data-key]:not([hidden])", this.element);
    for (const field of $$("[data-key]", this.element)) clearProblem(field);
    const homeless = [];
    for (const [key, message] of Object.entries(problems)) {
      const field = fields.find((field) => `${key}.`.startsWith(`${field.dataset.key}.`));
      if (!field) homeless.push(message);
      else if (!$(".problem", field)) markProblem(field, message);
    }
    const first = $(".problem", this.element)?.parentElement;
    if (first) inputsOf(first)[0].focus({ preventScroll: true });
    first?.scrollIntoView({ block: "center" });
    return homeless;
  }

  #savedTexts(key) {
    const field = this.field(key);
    const value = key.split(".").reduce((parent, name) => parent?.[name], this.#values);
    return typeOf(field).format(value, inputsOf(field));
  }

  #texts(key) {
    return this.#edits.get(key) ?? this.#savedTexts(key);
  }

  #edit(field, texts) {
    this.#edits.set(field.dataset.key, texts);
    this.#store();
    clearProblem(field);
  }

  #store() {
    stored.set(
      this.element.id,
      [...this.#edits].filter(([key]) => this.field(key).dataset.type !== "secret"),
    );
  }
}

function markProblem(field, message) {
  const id = `problem-${field.dataset.key}`;
  field.append(html("span", { class: "problem", id }, message));
  for (const input of inputsOf(field)) set(input, { "aria-invalid": true, "aria-describedby": id });
  field.closest("details")?.setAttribute("open", "");
}

function clearProblem(field) {
  $(".problem", field)?.remove();
  for (const input of inputsOf(field))
    for (const name of ["aria-invalid", "aria-describedby"]) input.removeAttribute(name);
}
