// What a button does: one request at a time, with its outcome in the bar, where the button is.

import { call } from "./api.js";
import { $ } from "./dom.js";
import { known, loadFile, redraw, setFile } from "./node.js";

export const outcome = { text: "", isBad: false, undoes: null }; // `undoes` is the revision that a save made
export let isBusy = false;
let revisionBefore = null;

export function say(text, { isBad = false, undoes = null } = {}) {
  Object.assign(outcome, { text, isBad, undoes });
  redraw();
}

export function go(view) {
  history.pushState(null, "", `#${view}`);
  say("");
}

export async function act(waiting, task) {
  if (isBusy) return;
  isBusy = true;
  revisionBefore = known.file?.revision;
  say(waiting);
  try {
    await task();
    if (outcome.text === waiting) say("");
  } catch (error) {
    if (error.status === 409) await loadFile();
    say(error.message, { isBad: true });
  } finally {
    isBusy = false;
    redraw();
  }
}

/** Takes the node's answer to a save. */
export function saved(file, text = "Saved.", view = null) {
  setFile(file);
  if (view) go(view);
  say(text, { undoes: file.revision === revisionBefore ? null : file.revision });
}

export const saveChanges = (changes) => call("PUT", "settings", { changes, revision: known.file.revision });

/**
 * Sends a form's edits, or shows all that is wrong with them. `request` makes the body from the edits, and
 * `prefix` is where the form's keys lie in the settings.
 */
export async function submit(form, method, route, request = (changes) => ({ changes }), prefix = "") {
  const { changes, problems, settle } = form.read();
  const body = { revision: known.file.revision, ...request(changes, problems) };
  const isReadable = !Object.keys(problems).length;
  try {
    const answer = await (isReadable ? call(method, route, body) : call("POST", "settings", body));
    if (isReadable) {
      form.showProblems({});
      if (method === "PUT") settle();
      return answer;
    }
  } catch (error) {
    if (!error.problems) throw error;
    for (const [key, message] of Object.entries(error.problems)) problems[key.replace(prefix, "")] ??= message;
  }
  throw refusal(form, problems);
}

export const refusal = (form, problems) =>
  new Error(
    [
      "Nothing was saved.",
      ...form.showProblems(problems),
      $(".problem", form.element) ? "See what is marked." : "",
    ].join(" "),
  );

export const undo = () =>
  act("Undoing…", async () => {
    if (!mayChangeGeometry()) return;
    setFile(await call("POST", "undo", { revision: known.file.revision }));
    say("Undone. The earlier settings are in force.");
  });

/** Takes hold only for the array and the room that they were heard in. */
export const mayChangeGeometry = () =>
  !known.takes.count ||
  confirm("What you recorded at the marks will be dropped if this changes the array or the room. Go on?");

// A button often turns into another as its work ends, so the second half of a double click must not count.
addEventListener(
  "click",
  (event) => {
    if (!event.target.closest("main button") || !(isBusy || event.detail > 1)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
