// Step 2: the room, as the echoes of speech find it.

import { act, go, mayChangeGeometry, saveChanges, saved, say } from "./actions.js";
import { call } from "./api.js";
import { $, html, rebuild, setText } from "./dom.js";
import { refuseUnderDraft } from "./entry.js";
import { stored } from "./forms.js";
import { known } from "./node.js";
import { clamp, fromView, isRoomHeard, isUpright, liveScene, toView, wasAccepted } from "./scene.js";
import { isUprightDue } from "./upright.js";
import { isChecked, uncheck } from "./wiring.js";

const HEARD_M = 0.9;
const HINT_M = 2;
const PATIENCE_S = 90; // of speech
const CLEAR_M = 0.3; // of a wall

export const step = "talk";
export const faults = ["audio", "room"];
export const redirect = () => isUprightDue() && "upright";

const sizeInWords = ([x, y, z]) => `${x.toFixed(1)} × ${y.toFixed(1)} m, and ${z.toFixed(1)} m high`;
const next = () => go(liveScene().box && !isChecked("sides") ? "sides" : "places");

const accept = (version = "found") =>
  act("Saving…", async () => {
    refuseUnderDraft();
    if (!mayChangeGeometry()) return;
    const file = await call("PUT", "room", { offer: known.room.offer.id, version });
    stored.set("accepted", file.values.room.size);
    if (version === "standing") uncheck("sides");
    const guess = version === "standing" ? `, with the array taken to be ${file.values.array.position[2]} m high` : "";
    saved(file, `The room is saved${guess}.`, isChecked("sides") ? "places" : "sides");
  });

$("#forget-room").onclick = () =>
  act("Forgetting…", async () => {
    const question = "Forget the walls, and find them afresh? Zones keep their numbers, so check them afterwards.";
    if (!confirm(question) || !mayChangeGeometry()) return;
    if (known.settings.room.size) saved(await saveChanges({ room: { size: null, corners: null, height: null } }));
    await call("POST", "forget", { kind: "room" });
    uncheck("sides");
    say("The room is forgotten.");
  });

function showFindings(sure, isShown) {
  const walls = sure.slice(0, 4).filter(Boolean).length;
  const found = [
    ["Floor", sure[4]],
    ["Ceiling", sure[5]],
    [walls === 4 ? "4 walls" : `${walls} of 4 walls`, walls === 4],
  ];
  rebuild($("#surfaces"), found, () =>
    found.map(([name, isSure]) => html("li", { class: isSure ? "on" : "" }, isSure ? `✓ ${name}` : name)),
  );
  $("#findings").hidden = !isShown;
}

export function draw() {
  const { room, settings } = known;
  const survey = known.state?.survey ?? {};
  const scene = liveScene({ withGuesses: true });
  const sure = scene.box?.sure ?? [];
  const isComplete = sure.filter(Boolean).length === 6;
  const typed = settings.room.size;
  const disagreements = room.offer?.disagreements ?? [];
  showFindings(sure, room.state !== "off" && !wasAccepted(settings) && !disagreements.length);
  rebuild($("#disagreements"), disagreements, (list) => list.map((text) => html("li", {}, text)));
  setText($("#to-measure b"), typed ? "Edit the measurements" : "Type or draw the room");
  $("#to-upright").hidden = !settings.may_lie_on_its_side;
  $("#to-marks").hidden = !typed;
  $("#to-sides").hidden = !typed && (!room.offer || room.offer.may_be_upside_down);
  $("#forget-room").hidden = !scene.box || settings.is_line;
  const guided = { scene: { ...scene, ...guidance(scene, survey) }, progress: survey.progress ?? 0 };
  const use = { label: "Use this room", run: accept };
  const measure = { label: "Type or draw it", run: () => go("measure") };
  const onward = { label: "Next", run: next };
  const skip = { label: "Skip", run: next };

  if (room.offer && typed && (disagreements.length || room.state === "moved")) {
    const title = room.state === "moved" ? "The echoes say something has changed" : "The echoes disagree";
    return {
      scene,
      title,
      hint: "The solid walls are what they find.",
      primary: { ...use, label: "Use what they find" },
      secondary: skip,
    };
  }
  if (typed) {
    const isConfirmed = isRoomHeard();
    const hint = isConfirmed || room.state === "off" ? "" : " Walk round and talk, and the echoes will check it.";
    return {
      ...(hint ? guided : { scene }),
      title: isConfirmed ? "The echoes agree" : "The room is saved",
      hint: `It is ${sizeInWords(typed)}.${hint}`,
      primary: onward,
    };
  }
  if (room.state === "off") {
    const hint = settings.is_line
      ? "Microphones in a line cannot find it by its echoes."
      : "This node is set not to learn it.";
    return {
      scene,
      title: "Measure the room",
      hint,
      primary: measure,
      secondary: skip,
    };
  }
  if (room.offer?.may_be_upside_down) {
    const hint = "To a flat array, a table under it sounds like a ceiling above it.";
    const secondary = { label: "It hangs", run: accept };
    return {
      scene,
      title: "Does the array lie or hang?",
      hint,
      primary: { label: "It lies face up", run: () => accept("standing") },
      secondary,
    };
  }
  if (room.offer && (isComplete || !isUpright(scene)))
    return {
      scene,
      title: "This is your room",
      hint: `It is ${sizeInWords(room.offer.size)}. The array is ${room.offer.height.toFixed(1)} m above the floor.`,
      primary: use,
    };
  // A saved room is trusted like a measured one, while a learned one widens each radius for what is unsure.
  if (room.offer)
    return {
      ...guided,
      title: "Nearly there",
      hint: `${whereNext(survey) ?? "Talk some more."} Or go on: it keeps learning.`,
      primary: onward,
      secondary: use,
    };
  if (survey.speech_s > PATIENCE_S) {
    const hint = "Its echoes are weak so far. Keep talking in quiet, or give its measurements.";
    return {
      ...guided,
      title: "This room is hard to hear",
      hint,
      primary: measure,
      secondary: skip,
    };
  }
  const hint = whereNext(survey) || "Say anything, from a few places. The walls appear as their echoes are heard.";
  return { ...guided, title: "Walk round and talk", hint, secondary: skip };
}

function whereNext({ places, hint }) {
  if (!places?.length || !hint) return null;
  return hint.point
    ? "Talk from near the wall by the question mark."
    : "Next, talk from the side with the question mark.";
}

function withinWalls(scene, point) {
  const { box } = scene;
  if (!box) return point;
  const inside = toView(scene, point).map((at, i) => clamp(at, box.low[i] + CLEAR_M, box.high[i] - CLEAR_M));
  return fromView(scene, inside);
}

/** The directions that it has heard speech from, and where it would like more. */
function guidance(scene, { places = [], hint }) {
  const towards = (direction, metres) => scene.centre.map((value, i) => value + metres * direction[i]);
  const wanted = places.length && hint && (hint.point ?? withinWalls(scene, towards(hint.direction, HINT_M)));
  return { heard: places.map((direction) => towards(direction, HEARD_M)), wanted };
}
