// What the views draw. Points are [x, y, z] in metres, in the user's axes, as the node gives them.

import { stored } from "./forms.js";
import { known } from "./node.js";

const SEAT_USE_S = 10; // of speech. The walk round the room leaves a seat at each stop
const UPRIGHT_COSINE = Math.cos((15 * Math.PI) / 180);

export const isPoint = (value, length) => value?.length === length && value.every(Number.isFinite);
export const pointOf = ({ x, y, z }) => [x, y, z];
export const minus = (a, b) => a.map((value, i) => value - b[i]);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const toCentimetres = (point) => point.map((value) => Math.round(value * 100) / 100 + 0);
export const radians = (degrees) => (degrees * Math.PI) / 180;
export const degrees = (angle) => (angle * 180) / Math.PI;
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cross = (a, b) => a.map((_, i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const STRAIGHT = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

// Until a room is saved, the user's axes are the array's. The views turn about the array, so that walls are square.
export const toView = ({ axes, centre }, point) => axes.map((axis, i) => centre[i] + dot(axis, minus(point, centre)));
export const fromView = ({ axes, centre }, point) =>
  centre.map(
    (value, i) =>
      value +
      dot(
        axes.map((axis) => axis[i]),
        minus(point, centre),
      ),
  );

/** Zones are drawn on the user's x and y, which is of no use unless those are level. */
export const isUpright = ({ axes }) => axes[2][2] > UPRIGHT_COSINE;

/** From above, counter-clockwise. */
export function bearingOf(scene, point) {
  const [x, y] = minus(toView(scene, point), scene.centre);
  return degrees(Math.atan2(y, x));
}

export const angleBetween = (a, b) => degrees(Math.atan2(Math.hypot(...cross(a, b)), dot(a, b)));
export const turnBetween = (from, to) => ((((to - from) % 360) + 540) % 360) - 180;

/** `box` is in the view's axes. Its `sure` says whether the echoes have found each side: low x, high x, low y, … */
export const typedScene = ({ size, corners }, centre, zones = []) => ({
  axes: STRAIGHT,
  centre,
  sectorsFrom: centre,
  box: size && { low: [0, 0, 0], high: size, sure: [] },
  outline: corners, // of a room that is not that box
  isTyped: Boolean(size),
  zones,
});

/** Until the node ranges by a room, its walls are only `withGuesses`. */
export function liveScene({ withGuesses = false } = {}) {
  const { settings, room } = known;
  const scene = typedScene(settings.room, settings.array.position ?? [0, 0, 0], settings.zones);
  scene.centre = room.position ?? scene.centre;
  const surfaces = room.surfaces.slice(0, 6); // the rest is furniture
  if (!surfaces.length || (room.state === "learning" && !withGuesses)) return scene;
  if (!scene.isTyped) {
    const [along, up] = [surfaces[1].normal, surfaces[5].normal];
    scene.axes = [along, cross(up, along), up];
  }
  const box = { low: [], high: [], sure: [] };
  for (const { normal, distance, doubt } of surfaces) {
    const axis = scene.axes.findIndex((each) => Math.abs(dot(each, normal)) > 0.7);
    const isHigh = dot(scene.axes[axis], normal) > 0;
    box[isHigh ? "high" : "low"][axis] = scene.centre[axis] + (isHigh ? distance : -distance);
    box.sure[2 * axis + isHigh] = doubt !== null;
  }
  return { ...scene, box, typed: scene.box };
}

export function foundPlaces() {
  const { seats, loudspeakers } = known.room;
  return { seats: seats.filter((seat) => seat.name || seat.use_s >= SEAT_USE_S), loudspeakers };
}

/** Whether the echoes have borne the room out. Saving a surveyed room starts their count afresh. */
export function isRoomHeard() {
  const { room, settings } = known;
  return ["surveyed", "moved"].includes(room.state) || wasAccepted(settings);
}

export const wasAccepted = ({ room }) => Boolean(room.size) && String(room.size) === String(stored.get("accepted"));

export function insideRoom(point, size) {
  const clearance = 0.05;
  return toCentimetres(point.map((value, i) => clamp(value, clearance, size[i] - clearance)));
}
