// Draws an outline on the plan: one drag makes a box, and taps make a polygon corner by corner.

import { plan } from "./view.js";

const SAME_PX = 14;
const THINNEST_M = 0.1;

const apartPx = (a, b) => Math.hypot(...plan.pixel(a).map((value, i) => value - plan.pixel(b)[i]));

/** `done` gets the corners as the outline closes. */
export function startSketch(done) {
  const corners = [];
  const finish = () => done(corners);
  const onPress = ([x, y]) => {
    if (corners.length > 2 && apartPx(corners[0], [x, y]) < SAME_PX) return { move() {}, done: finish };
    if (corners.some((corner) => apartPx(corner, [x, y]) < SAME_PX)) return { move() {} };
    corners.push([x, y]);
    if (corners.length > 1) return { move: (point) => (corners[corners.length - 1] = point.slice(0, 2)) };
    return {
      move: (point) => corners.splice(0, 4, ...boxBetween([x, y], point)),
      done: () => corners.length === 4 && finish(),
    };
  };
  const handles = () =>
    corners.map((at, i) => ({
      at,
      kind: "corner",
      name: `Corner ${i + 1}`,
      move: (point) => (corners[i] = point.slice(0, 2)),
    }));
  return { corners, handles, finish, onPress };
}

/** Square on the screen, whichever way the user's axes lie. */
function boxBetween(start, end) {
  const [from, to] = [plan.pixel(start), plan.pixel(end)];
  const [x, y] = to.map(
    (value, i) => from[i] + (value < from[i] ? -1 : 1) * Math.max(Math.abs(value - from[i]), THINNEST_M * plan.scale),
  );
  return [from, [x, from[1]], [x, y], [from[0], y]].map((pixel) => plan.pointAt(pixel).slice(0, 2));
}
