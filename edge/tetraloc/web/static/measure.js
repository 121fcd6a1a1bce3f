// The room and the array's place in it, typed or drawn. The room is a box, or has corners and a height.

import { act, go, mayChangeGeometry, saved, submit } from "./actions.js";
import { $, setText } from "./dom.js";
import { refuseUnderDraft } from "./entry.js";
import { Form, stored } from "./forms.js";
import { known } from "./node.js";
import { degrees, insideRoom, isPoint, minus, radians, toCentimetres, typedScene } from "./scene.js";
import { plan } from "./view.js";

const FIRST_SKETCH = { size: [5, 4, 2.5], position: [2.5, 2, 0.8] };
const SMALLEST_M = 1;
const LARGEST_M = 60;
const SNAP_M = 0.12; // to another corner's x or y, so that walls come out square
const ARROW_PX = 52;
const FACINGS = ["+x", "+y", "-x", "-y"];

export const step = "talk";
export const faults = [];

const form = new Form($("#measure-form"));
const hasCorners = () => form.get("room.corners") !== null || form.get("room.height") !== null;

/** As far as it can be drawn. */
function room() {
  const corners = form.get("room.corners");
  const farthest = (axis) => Math.max(...corners.map((corner) => corner[axis]));
  const size = corners?.length > 2 ? [farthest(0), farthest(1), form.get("room.height")] : form.get("room.size");
  return isPoint(size, 3) && size.every((metres) => metres >= SMALLEST_M && metres <= LARGEST_M)
    ? { size, corners }
    : null;
}

function putRoom(size, corners = null, height = null) {
  Object.entries({ size, corners, height }).forEach(([key, value]) => form.put(`room.${key}`, value));
  scrollTo(0, 0);
}

$("#draw-room").onclick = () => {
  putRoom(FIRST_SKETCH.size);
  form.put("array.position", FIRST_SKETCH.position);
};

$("#change-shape").onclick = () => {
  const [x, y, z] = room().size;
  if (hasCorners()) return putRoom([x, y, z]);
  const anL = [
    [0, 0],
    [x, 0],
    [x, 0.7 * y],
    [0.7 * x, 0.7 * y],
    [0.7 * x, y],
    [0, y],
  ];
  putRoom(null, anL.map(toCentimetres), z);
};

$("#add-corner").onclick = () => {
  const { corners, size } = room();
  const walls = corners.map((corner, i) => minus(corners[(i + 1) % corners.length], corner));
  const lengths = walls.map((wall) => Math.hypot(...wall));
  const longest = lengths.indexOf(Math.max(...lengths));
  const middle = toCentimetres(corners[longest].map((metres, axis) => metres + walls[longest][axis] / 2));
  putRoom(null, corners.toSpliced(longest + 1, 0, middle), size[2]);
};

/** A line's front turns with its arrow. */
function request(changes) {
  const heading = changes.array?.rotation?.[0];
  if (known.settings.is_line && known.settings.array.facing && heading !== undefined) {
    changes.array.facing = FACINGS.at(Math.round(heading / 90) % 4);
  }
  return { changes };
}

const save = () =>
  act("Saving…", async () => {
    refuseUnderDraft();
    if (!mayChangeGeometry()) return;
    const file = await submit(form, "PUT", "settings", request);
    stored.set("accepted", null);
    saved(file, "Saved.", form.isEdited ? null : "talk");
  });

function wallHandles({ size, corners }) {
  const resize = ([x, y]) => form.put("room.size", [Math.max(x, SMALLEST_M), Math.max(y, SMALLEST_M), size[2]]);
  if (!corners) return [{ at: size, kind: "corner", name: "The far corner", move: resize }];
  return corners.map((at, i) => {
    const snapped = (metres, axis) => {
      const near = corners.find((other, j) => j !== i && Math.abs(other[axis] - metres) < SNAP_M);
      return near?.[axis] ?? metres;
    };
    const move = ([x, y], isExact) =>
      form.put(
        "room.corners",
        corners.with(
          i,
          [x, y].map((metres, axis) => Math.max(0, isExact ? metres : snapped(metres, axis))),
        ),
      );
    return { at, kind: "corner", name: `Corner ${i + 1}`, move };
  });
}

function arrayHandles(size, centre, [yaw, ...tilt]) {
  const turn = ([x, y]) =>
    form.put("array.rotation", [Math.round(degrees(Math.atan2(y - centre[1], x - centre[0]))), ...tilt]);
  const reach = ARROW_PX / (plan.scale ?? ARROW_PX);
  const tip = [centre[0] + reach * Math.cos(radians(yaw)), centre[1] + reach * Math.sin(radians(yaw)), centre[2]];
  return [
    {
      at: centre,
      kind: "centre",
      name: "The array",
      move: (point) => form.put("array.position", insideRoom(point, size)),
    },
    { at: tip, kind: "turn", name: "The array's arrow", move: turn },
  ];
}

export function draw() {
  form.show(known.file.values);
  const [drawn, position] = [room(), form.get("array.position")];
  form.field("room.size").hidden = hasCorners();
  form.field("room.corners").hidden = form.field("room.height").hidden = !hasCorners();
  $("#draw-room").hidden = hasCorners() || form.get("room.size") !== null;
  $("#change-shape").parentElement.hidden = !drawn;
  $("#add-corner").hidden = !drawn?.corners;
  setText($("#change-shape"), hasCorners() ? "It is a box" : "It is not a box");
  const view = {
    title: "Measure the room",
    hint: "Stand with your back in a corner. The x wall is on your right, and y on your left.",
    primary: { label: "Save", run: save, isOff: !form.isEdited },
    secondary: form.isEdited
      ? { label: "Discard", run: () => form.discard() }
      : { label: "Back", run: () => go("talk") },
  };
  if (!drawn) return { ...view, picture: "axes" };
  const { size } = drawn;
  const centre = isPoint(position, 3)
    ? position
    : insideRoom([size[0] / 2, size[1] / 2, FIRST_SKETCH.position[2]], size);
  const [array, arrow] = arrayHandles(size, centre, form.get("array.rotation") ?? [0, 0, 0]);
  const isInForce = Boolean(known.settings.array.position); // else zones are in other axes until the save
  const scene = {
    ...typedScene(drawn, centre, isInForce ? known.settings.zones : []),
    arrowTo: arrow.at,
    alsoShown: [size.map((metres) => metres * 1.12)],
  };
  return {
    ...view,
    scene,
    handles: [...wallHandles(drawn), array, arrow],
    sideHandles: [array],
    hidesTalkers: form.isEdited,
  };
}
