// Shows the view that the address names. A view is a module whose `draw` fills its own panel, and returns what goes in
// the parts that all share: {title, hint, scene, handles, primary, secondary}.

import { act, isBusy, outcome, saveChanges, saved, say, undo } from "./actions.js";
import { call } from "./api.js";
import * as connect from "./connect.js";
import { $, $$, button, html, rebuild, setText } from "./dom.js";
import * as entry from "./entry.js";
import * as live from "./live.js";
import * as marks from "./marks.js";
import * as measure from "./measure.js";
import * as microphones from "./microphones.js";
import * as more from "./more.js";
import { connect as openStream, events, known, loadFile, redraw } from "./node.js";
import * as places from "./places.js";
import { pointOf } from "./scene.js";
import * as sides from "./sides.js";
import * as talk from "./talk.js";
import * as upright from "./upright.js";
import { plan, side } from "./view.js";

const VIEWS = { live, microphones, talk, upright, sides, measure, marks, places, entry, connect, more };
const RENAMED = { setup: "microphones", calibrate: "marks" };
const CURED_IN = { audio: "microphones", broker: "connect", room: "talk", zones: "places" };
const TRAIL_STATES = 64; // eight seconds

const trails = new Map();
let shown = null;

function chosenView() {
  const { settings, file } = known;
  const asked = location.hash.slice(1) || (settings.is_set_up ? "live" : "microphones");
  let name = Object.hasOwn(RENAMED, asked) ? RENAMED[asked] : asked;
  if (!settings.is_editable || !Object.hasOwn(VIEWS, name)) name = "live";
  name = (file && VIEWS[name].redirect?.()) || name;
  if (location.hash !== `#${name}`) history.replaceState(null, "", `#${name}`);
  return name;
}

function switchTo(name) {
  const isFirst = !shown;
  VIEWS[shown]?.leave?.();
  document.body.dataset.view = shown = name;
  VIEWS[name].enter?.();
  $("#lead").ariaLive = name === "live" ? "off" : "polite";
  (VIEWS[name].step ? $("#bar") : $("#lead")).prepend($("#notices"));
  if (isFirst) return;
  if (name !== "live") loadFile();
  scrollTo(0, 0);
  $("#title").focus({ preventScroll: true });
}

function showFrame() {
  const { settings, state, room } = known;
  const { step } = VIEWS[shown];
  setText($("#name"), settings.name);
  document.title = `${settings.name} · tetraloc`;
  for (const part of $$("#tabs, #mute, #to-more")) part.hidden = !settings.is_editable;
  $("#steps").hidden = !step;
  const current = [`#${shown}`, step && `#${step}`];
  for (const link of $$("header a"))
    link.ariaCurrent = (link.id === "to-setup" ? step : current.includes(link.hash)) ? "page" : null;
  const done = {
    microphones: state?.hearing,
    talk: settings.room.size || room.offer,
    places: settings.zones.length,
    connect: state?.broker.ok,
  };
  for (const link of $$("#steps a")) link.classList.toggle("done", Boolean(done[link.hash.slice(1)]));
  $("#mute").disabled = !state;
  $("#mute").ariaChecked = Boolean(state?.muted);
}

/** Each is [text, what to do about it]. */
function notices(parts) {
  const { state, file, linkFault, fileFault, settings } = known;
  if (!state) return linkFault ? [[linkFault]] : [];
  const isDue = (part) => state.notices[part] && (settings.is_set_up || shown !== "microphones");
  const cure = (part) =>
    state.muted && part === "audio" ? "unmute" : part === "zones" && shown === "places" ? "zones" : CURED_IN[part];
  const list = parts.filter(isDue).map((part) => [state.notices[part], cure(part)]);
  if (shown === "live") return list;
  if (fileFault) list.push([fileFault]);
  else if (file?.is_in_force === false && !isBusy)
    list.push([`${file.file} has been edited, and the node has not read it yet.`, "apply"]);
  else if (file?.needs_restart) list.push(["The page's new address applies once the node is restarted."]);
  return list;
}

function notice([text, cure]) {
  const save = (changes, said) => () => act("Saving…", async () => saved(await saveChanges(changes), said));
  const buttons = {
    unmute: () => button("Unmute", toggleMute),
    apply: () => button("Put it in force", save({}, "It is in force.")),
    zones: () => button("The zones are right", save({ room: { memory: null } }, "The zones switch again.")),
  };
  const isElsewhere = VIEWS[cure] && cure !== VIEWS[shown].step;
  const action = isElsewhere ? html("a", { href: `#${cure}`, class: "button" }, "Look") : buttons[cure]?.();
  return html("p", {}, html("span", {}, text), known.settings?.is_editable && action);
}

function showBar({ primary, secondary, progress }) {
  for (const [element, offer] of [
    [$("#primary"), primary],
    [$("#secondary"), secondary],
  ]) {
    element.hidden = !offer;
    if (!offer) continue;
    setText(element, offer.label);
    element.ariaDisabled = Boolean(offer.isOff || isBusy);
    element.onclick = () => {
      if (offer.isOff) return;
      say("");
      offer.run();
    };
  }
  $("#progress").hidden = progress === undefined;
  $("#progress").value = progress ?? 0;
  setText($("#said"), outcome.text);
  $("#said").className = outcome.isBad ? "bad" : isBusy ? "busy" : "";
  $("#undo").hidden = !outcome.undoes || outcome.undoes !== known.file?.revision;
}

function showStage({ scene, handles = [], onPress = null, sideHandles, picture, hidesTalkers, isPlanOptional }) {
  $("#stage").dataset.shows = picture ?? (scene ? "plan" : shown === "microphones" ? "array" : "");
  $("#stage").classList.toggle("optional", Boolean(isPlanOptional));
  $("#side-card").hidden = !scene?.box || !["live", "measure"].includes(shown);
  $("#plan").role = handles.length ? "group" : "img";
  $("#side").role = sideHandles ? "group" : "img";
  plan.handles.onPress = onPress;
  $("#plan-hint").hidden = !handles.length || Boolean(onPress);
  $("#plan-hint").classList.toggle("picked", Boolean(plan.handles.picked));
  if (!scene) return;
  const state = hidesTalkers ? null : known.state;
  for (const [view, own] of [
    [plan, handles],
    [side, sideHandles],
  ]) {
    view.show(scene, own);
    view.follow(state?.talkers ?? [], state?.hearing ? state.zones : {}, trails);
  }
}

function draw() {
  if (!known.settings || !known.room) return rebuild($("#notices"), notices([]), (list) => list.map(notice));
  const name = chosenView();
  if (name !== shown) switchTo(name);
  const isReady = name === "live" || known.file;
  for (const panel of $$("[data-view]", $("main"))) panel.hidden = !isReady || panel.dataset.view !== name;
  const view = isReady ? VIEWS[name].draw() : { title: "Loading…" };
  showFrame();
  setText($("#title"), view.title);
  setText($("#hint"), view.hint ?? "");
  rebuild($("#notices"), [notices(view.faults ?? VIEWS[name].faults), name], ([list]) => list.map(notice));
  showBar(view);
  showStage(view);
}

function toggleMute() {
  if ($("#mute").ariaBusy) return;
  $("#mute").ariaBusy = "true"; // its own request, because a mute must not wait for any other
  call("POST", "switches", { switch: "mute", on: !known.state.muted })
    .catch((error) => say(error.message, { isBad: true }))
    .finally(() => ($("#mute").ariaBusy = null));
}

events.addEventListener("change", draw);
events.addEventListener("state", () => {
  const { talkers } = known.state;
  for (const id of trails.keys()) if (!talkers.some((talker) => talker.id === id)) trails.delete(id);
  for (const talker of talkers)
    trails.set(talker.id, [...(trails.get(talker.id) ?? []), pointOf(talker)].slice(-TRAIL_STATES));
});
addEventListener("hashchange", () => (isBusy ? redraw() : say("")));
$("main").addEventListener("click", ({ target }) => target.closest("button") && redraw());
$("main").addEventListener("input", () => isBusy || say(""));
$("main").addEventListener(
  "keydown",
  ({ key, target }) => key === "Enter" && target.matches("input") && !$("#primary").hidden && $("#primary").click(),
);
$("#mute").onclick = ({ detail: clicks }) => clicks > 1 || toggleMute();
$("#undo").onclick = undo;
// So that neither the page's end nor a field that takes the focus lies under the bar.
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${$("#bar").offsetHeight}px`)).observe(
  $("#bar"),
);
openStream();
