// What the page knows of the node. The stream keeps it fresh while the page is in sight.

import { call, NO_ANSWER } from "./api.js";

const RETRY_MS = 1000;
const SILENCE_MS = 5000; // the node sends eight states a second, so a longer wait is a dead link

export const known = {
  settings: null, // those in force
  file: null, // what the forms edit
  fileFault: "",
  room: null,
  turns: [],
  takes: { count: 0 },
  state: null, // null while there is no link: a frozen picture would pass for a live one
  linkFault: "",
};

/** Fires "change" when anything is to be drawn again, and "state" before that for each state. */
export const events = new EventTarget();
export const redraw = () => events.dispatchEvent(new Event("change"));

let stream = null;
let timer = null;
let fileRequests = 0;

export function setFile(file) {
  fileRequests += 1; // an answer that is still on its way is older
  Object.assign(known, { file, fileFault: "" });
}

export async function loadFile() {
  if (!known.settings?.is_editable) return;
  const request = ++fileRequests;
  try {
    const file = await call("GET", "settings");
    if (request === fileRequests) setFile(file);
  } catch (error) {
    known.fileFault = error.message;
    setTimeout(() => request === fileRequests && known.state && loadFile(), 2 * RETRY_MS);
  }
  redraw();
}

function after(delayMs, action) {
  clearTimeout(timer);
  timer = setTimeout(action, delayMs);
}

function lost() {
  stream.close();
  known.state = null;
  known.linkFault ||= `${NO_ANSWER} Trying again…`;
  redraw();
  call("GET", "state").catch((error) => {
    known.linkFault = error.status ? error.message : `${NO_ANSWER} Trying again…`;
    redraw();
  });
  after(RETRY_MS, connect);
}

export function connect() {
  stream?.close();
  clearTimeout(timer);
  if (document.hidden) {
    known.state = null;
    return redraw();
  }
  stream = new EventSource("api/stream");
  const on = (event, take) => stream.addEventListener(event, ({ data }) => take(JSON.parse(data)));
  on("settings", (settings) => {
    known.settings = settings;
    loadFile();
  });
  on("room", (room) => (known.room = room));
  on("takes", (takes) => (known.takes = takes));
  on("turns", (turns) => (known.turns = turns.map((turn) => ({ ...turn, endedMs: Date.now() - 1000 * turn.age_s }))));
  on("state", (state) => {
    Object.assign(known, { state, linkFault: "" });
    after(SILENCE_MS, lost);
    events.dispatchEvent(new Event("state"));
    redraw();
  });
  stream.onerror = lost;
  after(SILENCE_MS, lost);
}

document.addEventListener("visibilitychange", connect);
