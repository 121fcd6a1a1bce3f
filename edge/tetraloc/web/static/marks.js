// Speech from marked places finds the wiring, the heading and the heights. The node holds the marks and the takes.

import { act, go, refusal, saved, say } from "./actions.js";
import { call } from "./api.js";
import { $, $$, html, rebuild, setText } from "./dom.js";
import { refuseUnderDraft } from "./entry.js";
import { Form } from "./forms.js";
import { known, redraw } from "./node.js";
import { insideRoom, isPoint, typedScene } from "./scene.js";

const RETRY_MS = 2000;

export const step = "talk";
export const faults = ["audio"];

for (let mark = 0; mark < 4; mark += 1) {
  const field = $("#mark-form").content.firstElementChild.cloneNode(true);
  field.dataset.key = `places.${mark}`;
  $("legend b", field).textContent = `Mark ${mark + 1}`;
  $("button", field).onclick = () => listen(mark);
  $("#marks-form").append(field);
}
const form = new Form($("#marks-form"));
let session = null;
let asked = { key: "", atMs: 0 };
let fault = "";

async function follow() {
  const key = JSON.stringify([known.takes.version, known.settings.array, known.settings.room, known.settings.channels]);
  if (!known.state || (key === asked.key && !(fault && Date.now() - asked.atMs > RETRY_MS))) return;
  const request = (asked = { key, atMs: Date.now() });
  try {
    const answer = await call("GET", "calibration");
    if (request === asked) [session, fault] = [answer, ""];
  } catch (error) {
    [session, fault] = [null, error.message];
  }
  redraw();
}

async function sendMarks() {
  if (!form.isEdited) return;
  const { changes, problems, settle } = form.read();
  if (Object.keys(problems).length) throw refusal(form, problems);
  try {
    session = await call("POST", "calibration", changes);
  } catch (error) {
    throw error.problems ? refusal(form, error.problems) : error;
  }
  settle();
}

const listen = (mark) =>
  act(`Talk for ${session.seconds} seconds at mark ${mark + 1}…`, async () => {
    await sendMarks();
    session = await call("POST", "calibration/takes", { mark });
  });

const fit = () =>
  act("Working it out…", async () => {
    await sendMarks();
    session = await call("POST", "calibration/fit", { version: session.version });
    say(session.result.verdict);
    $("#outcome").scrollIntoView({ block: "center" });
  });

const keep = () =>
  act("Saving…", async () => {
    refuseUnderDraft();
    saved(await call("PUT", "calibration", { version: session.version }), "The calibration is saved.", "talk");
  });

function showResult(result) {
  $("#outcome").hidden = !result;
  const row = ([name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...cells.map((cell) => html("td", {}, cell)));
  rebuild($("#outcome tbody"), result?.rows ?? [], (rows) => rows.map(row));
}

export function draw() {
  const { room, array } = known.settings;
  const back = { label: "Back", run: () => go("talk") };
  const title = "Talk from marks";
  if (room.size) follow();
  $("#marks").hidden = !room.size || !session;
  const result = room.size && !form.isEdited ? session?.result : null; // it is not of the marks as they now show
  showResult(result);
  if (!room.size) return { title, hint: "Marks need a saved room.", secondary: back };
  const scene = typedScene(room, array.position);
  if (!session) return { scene, title, hint: fault ? `${fault} Trying again…` : "Placing the marks…", secondary: back };

  form.show(session);
  const handles = $$("[data-key]", form.element).map((field, mark) => {
    const [key, isHeard] = [field.dataset.key, session.heard.includes(mark)];
    setText($("legend em", field), isHeard ? "✓ Heard" : "");
    const move = (point) => form.put(key, insideRoom(point, room.size));
    return {
      at: form.get(key),
      kind: isHeard ? "mark heard" : "mark",
      name: `Mark ${mark + 1}`,
      label: mark + 1,
      move,
    };
  });
  const secondary = form.isEdited ? { label: "Discard", run: () => form.discard() } : back;
  const view = { scene, handles: handles.filter(({ at }) => isPoint(at, 3)), title, secondary };
  if (result?.improved) return { ...view, hint: result.verdict, primary: { label: "Save the calibration", run: keep } };
  const wanted = session.places.findIndex((_, mark) => !session.heard.includes(mark));
  const calibrate = { label: "Calibrate", run: fit };
  if (wanted < 0) return { ...view, hint: result?.verdict ?? "All the marks are heard.", primary: calibrate };
  const expired = session.has_expired ? "The takes were forgotten after ten minutes. " : "";
  return {
    ...view,
    hint: `${expired}Go to mark ${wanted + 1}, with your mouth ${handles[wanted].at?.[2] ?? "…"} m high, and face the array.`,
    primary: { label: `Listen at mark ${wanted + 1}`, run: () => listen(wanted) },
    secondary: session.heard.length >= session.fewest ? calibrate : secondary,
  };
}
