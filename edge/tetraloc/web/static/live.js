// Who is speaking, where, and who has lately.

import { act } from "./actions.js";
import { call } from "./api.js";
import { showChannels } from "./channels.js";
import { $, $$, html, rebuild, setText } from "./dom.js";
import { known } from "./node.js";
import { foundPlaces, liveScene, pointOf } from "./scene.js";
import { colourOf, seatName } from "./view.js";

const SPANS_MIN = [2, 5, 10];
const TIMELINE_STEP_MS = 2000;

export const step = null;
export const faults = ["audio", "broker", "room", "zones"];

/** A zone of a node that cannot hear is not known to be empty. */
export function zoneState({ name, ignore }) {
  if (ignore) return known.state?.ignoring[name] === false ? "Not ignored now" : "Ignored";
  const isOn = known.state?.hearing && !known.state.zones_fault ? known.state.zones[name] : undefined;
  return isOn === undefined ? "Unknown" : isOn ? "On" : "Off";
}

function placeOf({ zones, seat }) {
  const found = foundPlaces().seats.find(({ number }) => number === seat);
  return found?.name ?? zones[0] ?? (found && seatName(found));
}

function headline(state) {
  if (!state) return "No link to the node";
  if (!state.hearing) return state.muted ? "Muted" : "The node cannot hear";
  const speaking = state.talkers.filter((talker) => talker.speaking);
  if (speaking.length > 1) return `${speaking.length} people are speaking`;
  if (!state.talkers.length) return "Nobody is speaking";
  const place = placeOf(speaking[0] ?? state.talkers[0]);
  return place ? `Speech at ${place}` : "Someone is speaking";
}

function talkerRow(talker) {
  return html(
    "li",
    { class: `${colourOf(talker)} ${talker.speaking ? "speaking" : ""}` },
    html("b", {}, talker.id),
    html(
      "span",
      {},
      pointOf(talker)
        .map((metres) => metres.toFixed(2))
        .join(", "),
    ),
    html("small", {}, `± ${talker.radius_m.toFixed(2)}`),
    html("em", {}, [talker.speaking ? "speaking" : "pausing", placeOf(talker)].filter(Boolean).join(" · ")),
  );
}

function showZones() {
  const zones = known.settings.zones.filter(({ ignore }) => !ignore).map((zone) => [zone.name, zoneState(zone)]);
  const tile = ([name, state]) =>
    html("li", { class: state === "On" ? "on" : "" }, html("b", {}, name), html("small", {}, state));
  rebuild($("#zones"), zones, (list) => list.map(tile));
}

function showSwitches({ state, settings, room }) {
  const switches = settings.zones
    .filter(({ ignore }) => ignore)
    .map(({ name }) => [`Ignore ${name}`, { switch: "ignore", zone: name }]);
  if (room.loudspeakers.length) switches.push(["Hide loudspeakers", { switch: "hide" }]);
  $("#switches").hidden = !switches.length || !settings.is_editable || !state;
  rebuild($("#switches"), switches, () =>
    switches.map(([text, request]) => {
      const input = html("input", { type: "checkbox", role: "switch" });
      input.oninput = () => {
        const body = { ...request, on: input.checked }; // the next drawing shows the node's own state again
        act("", () => call("POST", "switches", body));
      };
      return html("label", { class: "switch" }, html("span", {}, text), input);
    }),
  );
  $$("#switches input").forEach(
    (input, i) => (input.checked = Boolean(switches[i][1].zone ? state?.ignoring[switches[i][1].zone] : state?.hiding)),
  );
}

function timeline(turns, nowMs) {
  if (!turns.length)
    return [html("p", { class: "hint" }, known.state ? "None is known." : "Unknown while the node does not answer.")];
  const oldestMin = (nowMs - turns[0].endedMs + 1000 * turns[0].duration_s) / 60000;
  const spanMin = SPANS_MIN.find((minutes) => minutes >= oldestMin) ?? SPANS_MIN.at(-1);
  const percent = (ms) => `${ms / (600 * spanMin)}%`;
  const places = new Map();
  for (const turn of turns)
    places.set(placeOf(turn) ?? "elsewhere", [...(places.get(placeOf(turn) ?? "elsewhere") ?? []), turn]);
  const rows = [...places].map(([place, own]) => {
    const bars = own.map(({ endedMs, duration_s: seconds }) => {
      const bar = html("i", {});
      Object.assign(bar.style, { right: percent(Math.max(0, nowMs - endedMs)), width: percent(1000 * seconds) });
      return bar;
    });
    const seconds = Math.ceil(own.reduce((sum, turn) => sum + turn.duration_s, 0));
    const total = seconds < 100 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
    return html("p", {}, html("b", {}, place), html("span", {}, ...bars), html("small", {}, total));
  });
  return [...rows, html("p", { class: "ends" }, html("small", {}, `${spanMin} min ago`), html("small", {}, "now"))];
}

export function draw() {
  const { state } = known;
  const nowMs = Math.ceil(Date.now() / TIMELINE_STEP_MS) * TIMELINE_STEP_MS;
  const turns = state ? known.turns.filter(({ endedMs }) => nowMs - endedMs < 60000 * SPANS_MIN.at(-1)) : [];
  rebuild($("#talkers"), [state?.talkers, state?.hearing], ([talkers, isHearing]) =>
    talkers?.length ? talkers.map(talkerRow) : [html("li", { class: "empty" }, isHearing ? "None" : "Unknown")],
  );
  rebuild($("#turns"), [nowMs, turns.length, Boolean(state)], () => timeline(turns, nowMs));
  showZones();
  showSwitches(known);
  showChannels($("#channels"), ({ level_dbfs: level }) => `${level.toFixed(0).replace("-", "−")} dBFS`);
  setText($("#latency"), state?.latency_ms == null ? "" : `${state.latency_ms.toFixed(1)} ms to the broker`);
  return { scene: { ...liveScene(), ...foundPlaces(), turns: turns.map(pointOf) }, title: headline(state) };
}
