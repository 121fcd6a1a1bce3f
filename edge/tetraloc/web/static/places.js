// Step 3: zones, made by talking or by drawing, and the seats and loudspeakers that the node has found.

import { go } from "./actions.js";
import { $, $$, button, html, rebuild, setText } from "./dom.js";
import { editEntry, hasDraft } from "./entry.js";
import { Listening, whileListening } from "./listening.js";
import { zoneState } from "./live.js";
import { known } from "./node.js";
import {
  clamp,
  degrees,
  foundPlaces,
  fromView,
  isUpright,
  liveScene,
  minus,
  pointOf,
  toCentimetres,
  toView,
  turnBetween,
} from "./scene.js";
import { startSketch } from "./sketch.js";
import { loudspeakerName, seatName } from "./view.js";

const HALF_SIDE_M = 0.6; // a person on a sofa, and their shifting about
const SIDEWAYS_M = 0.3;
const HALF_SECTOR_DEG = 20;

export const step = "places";
export const faults = ["audio", "zones"];
export const redirect = () => hasDraft() && "entry";

let listening = null;
let sketch = null;

export function leave() {
  listening?.stop();
  listening = null;
}

/** A box that holds the whole of the doubt, which lies along the line from the array. With no room, a sector. */
function zoneRound(scene, { point, radius }) {
  if (!scene.box) {
    const [x, y] = minus(point, scene.sectorsFrom);
    return {
      azimuth: [-1, 1].map((side) => Math.round(turnBetween(0, degrees(Math.atan2(y, x)) + side * HALF_SECTOR_DEG))),
    };
  }
  const middle = toView(scene, point);
  const ray = minus(middle, scene.centre);
  const { low, high, sure } = scene.box;
  const [xs, ys] = [0, 1].map((axis) => {
    const half = Math.max(HALF_SIDE_M, SIDEWAYS_M + (radius * Math.abs(ray[axis])) / Math.hypot(...ray));
    const wall = (side, at) => (scene.isTyped || sure[2 * axis + side] ? at : side ? Infinity : -Infinity);
    return [-half, half].map((offset) => clamp(middle[axis] + offset, wall(0, low[axis]), wall(1, high[axis])));
  });
  const corner = (x, y) => toCentimetres(fromView(scene, [xs[x], ys[y], middle[2]])).slice(0, 2);
  return { corners: [corner(0, 0), corner(1, 0), corner(1, 1), corner(0, 1)] };
}

function listen() {
  listening = new Listening((place) => editEntry("zones", null, zoneRound(liveScene(), place)), {
    needsDistance: Boolean(liveScene().box),
  });
}

$("#draw-zone").onclick = () => {
  leave();
  sketch ??= startSketch((corners) => {
    sketch = null;
    editEntry("zones", null, { corners });
  });
  scrollTo(0, 0);
};
$("#add-sector").onclick = () => editEntry("zones", null, { azimuth: [-30, 30] });

function showList(list, rows, open) {
  rebuild(
    $("ul", list),
    rows.map(({ name, entry }) => [name, entry]),
    () =>
      rows.map(({ name, entry }) => {
        const opener = button(html("b", {}, name), () => open(entry), { class: "row" });
        opener.append(html("small", {}));
        return html("li", {}, opener);
      }),
  );
  $$("li small", list).forEach((small, i) => setText(small, rows[i].detail));
}

function loudspeakerState({ hidden, number, entry }) {
  const isOverruled = known.file.values.loudspeakers[entry]?.hide === false;
  return hidden ? "Hidden" : number === null && !isOverruled ? "Not found yet" : "Shown";
}

function showLists() {
  const { seats, loudspeakers } = foundPlaces();
  const zones = known.file.values.zones.map((zone) => ({ name: zone.name, detail: zoneState(zone), entry: zone.name }));
  showList($("#zone-list"), zones, (name) => editEntry("zones", { name }));
  const found = [
    ...seats.map((seat) => ({
      name: seatName(seat),
      detail: seat.name ? "Seat" : "Name it",
      entry: ["seats", seat.number],
    })),
    ...loudspeakers.map((each, i) => ({
      name: loudspeakerName(each),
      detail: loudspeakerState(each),
      entry: ["loudspeakers", i],
    })),
  ];
  $("#found-list").hidden = !found.length;
  showList($("#found-list"), found, ([list, which]) => {
    const thing =
      list === "seats" ? known.room.seats.find(({ number }) => number === which) : known.room.loudspeakers[which];
    const position = known.file.values[list][thing.entry]?.position ?? toCentimetres(pointOf(thing));
    editEntry(list, list === "seats" ? { number: thing.number } : { position }, {}, { position, number: thing.number });
  });
}

export function draw() {
  showLists();
  const scene = { ...liveScene(), ...foundPlaces() };
  $("#places").inert = !isUpright(scene);
  if (!isUpright(scene)) {
    const hint = "The array is tilted or wired in another order, so its own axes are not level.";
    return { scene, title: "Save the room first", hint, primary: { label: "Go to the room", run: () => go("talk") } };
  }
  if (listening) return { scene, ...whileListening(listening, leave) };
  if (sketch) {
    return {
      scene: {
        ...scene,
        zones: [
          ...scene.zones,
          ...(sketch.corners.length ? [{ name: "", corners: sketch.corners, isDraft: true }] : []),
        ],
      },
      handles: sketch.handles(),
      onPress: sketch.onPress,
      title: "Draw the zone",
      hint: "Drag a box, or tap each corner in turn.",
      primary: { label: "Done", run: sketch.finish, isOff: sketch.corners.length < 3 },
      secondary: { label: "Discard", run: () => (sketch = null) },
    };
  }
  const name = { label: "Name this place", run: listen, isOff: !known.state?.hearing };
  const next = { label: "Next", run: () => go("connect") };
  if (!scene.zones.length) {
    return {
      scene,
      title: "Name the places",
      hint: "Go to one, such as the sofa. Press the button, and talk.",
      primary: name,
      secondary: { ...next, label: "Skip" },
    };
  }
  return {
    scene,
    title: "Name the places",
    hint: "Talk in a zone to see it switch, or go to another place.",
    primary: next,
    secondary: { ...name, label: "Name another" },
  };
}
