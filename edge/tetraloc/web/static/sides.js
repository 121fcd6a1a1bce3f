// A mirrored wiring gives a mirrored room, which sounds just as true. Only someone who knows their left can tell.

import { act, go, mayChangeGeometry, saved } from "./actions.js";
import { call } from "./api.js";
import { $ } from "./dom.js";
import { refuseUnderDraft } from "./entry.js";
import { stored } from "./forms.js";
import { Listening, whileListening } from "./listening.js";
import { known } from "./node.js";
import { bearingOf, isRoomHeard, liveScene, turnBetween } from "./scene.js";
import { markChecked } from "./wiring.js";

// Less could be the error of a bearing, and more could have gone either way round.
const LEAST_DEG = 12;
const MOST_DEG = 130;

export const step = "talk";
export const faults = ["audio"];

let places = [];
let listening = null;
let heardUnder = "";

export function leave() {
  listening?.stop();
  listening = null;
}

function again() {
  leave();
  places = [];
}

function listen() {
  listening = new Listening(({ point }) => {
    places.push(point);
    listening = null;
  });
}

const swap = () =>
  act("Saving…", async () => {
    refuseUnderDraft();
    if (!mayChangeGeometry()) return;
    const file = await call("PUT", "room", { offer: known.room.offer.id, version: "mirrored" });
    markChecked("sides", file);
    stored.set("accepted", file.values.room.size);
    saved(file, "Left and right are put right.", "places");
  });

export function draw() {
  const axes = JSON.stringify([known.settings.array, known.settings.channels, known.room.notice]);
  if (axes !== heardUnder) again();
  heardUnder = axes;
  const scene = { ...liveScene(), turns: places };
  $("#sides-picture").dataset.heard = places.length;
  const skip = { label: "Skip", run: () => go("places") };
  const retry = { label: "Try again", run: again };
  const start = (label) => ({ label, run: listen, isOff: !known.state?.hearing });
  if (!scene.box)
    return {
      scene,
      title: "Left and right",
      hint: "This check needs the room.",
      primary: { label: "Find the room", run: () => go("talk") },
    };
  if (listening) return { scene, ...whileListening(listening, leave) };
  if (!places.length)
    return {
      scene,
      title: "One quick check",
      hint: "Stand two metres from the array, facing it. Press Listen, and talk.",
      primary: start("Listen"),
      secondary: skip,
    };
  if (places.length === 1) {
    return {
      scene,
      title: "Now go to your left",
      hint: "Keep facing the array, and take three steps sideways.",
      primary: start("Listen again"),
      secondary: retry,
    };
  }
  // Whoever faces the array and steps to their left goes clockwise round it.
  const turn = turnBetween(...places.map((point) => bearingOf(scene, point)));
  if (Math.abs(turn) < LEAST_DEG || Math.abs(turn) > MOST_DEG) {
    const hint = `The two places were too ${Math.abs(turn) < LEAST_DEG ? "close together" : "far apart"}.`;
    return { scene, title: "That did not settle it", hint, primary: retry, secondary: skip };
  }
  if (turn > 0) {
    const hint = "The node heard you go to your right. If you went left, the array's wiring is mirrored.";
    // A room that the echoes found is mirrored along with the wiring. One that was typed may well be right.
    const isMirroredWhole = known.room.offer && isRoomHeard();
    const primary = isMirroredWhole
      ? { label: "Put it right", run: swap }
      : { label: "Talk from marks", run: () => go("marks") };
    return {
      scene,
      title: "Left and right are swapped",
      hint,
      primary,
      secondary: retry,
    };
  }
  markChecked("sides");
  return {
    scene,
    title: "Left is left",
    hint: "The plan shows your room as it is from above.",
    primary: { ...skip, label: "Next" },
    secondary: retry,
  };
}
