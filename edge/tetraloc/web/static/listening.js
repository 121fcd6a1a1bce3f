// Waits until one person has talked from one place, and says where that is.

import { events, known } from "./node.js";
import { angleBetween, bearingOf, liveScene, minus, pointOf, turnBetween } from "./scene.js";

const STATES = 18; // over two seconds of speech
const MOST_STATES = 40; // for a distance that stays in doubt
const SETTLED_M = 0.5;
const STILL_DEG = 8;
const MOST_SHARED = 1 / 3;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export class Listening {
  #heard = [];
  #stop = new AbortController();
  #needsDistance;

  /** `done` gets {point, radius}. */
  constructor(done, { needsDistance = false } = {}) {
    this.#needsDistance = needsDistance;
    events.addEventListener("state", () => this.#hear(done), { signal: this.#stop.signal });
  }

  stop() {
    this.#stop.abort();
  }

  get progress() {
    const isInDoubt = this.#needsDistance && this.#lately("radius_m") > SETTLED_M;
    return this.#heard.length / (isInDoubt ? MOST_STATES : STATES);
  }

  /** Then it cannot tell which of them is holding the phone. */
  get isCrowded() {
    return this.#heard.slice(-STATES).filter(({ isShared }) => isShared).length > MOST_SHARED * STATES;
  }

  #lately(key) {
    return median(this.#heard.slice(-STATES / 2).map(({ talker }) => talker[key]));
  }

  #hear(done) {
    const speaking = known.state.talkers.filter((talker) => talker.speaking);
    if (!speaking.length) return;
    const [talker, scene] = [speaking[0], liveScene()];
    const [ray, bearing] = [minus(pointOf(talker), scene.centre), bearingOf(scene, pointOf(talker))];
    const now = { talker, ray, bearing, isShared: speaking.length > 1 };
    // A flat array's elevation wanders, and so does any bearing from straight above.
    const hasMoved = (then) =>
      Math.min(Math.abs(turnBetween(then.bearing, bearing)), angleBetween(then.ray, ray)) > STILL_DEG;
    const movedAt = this.#heard.findLastIndex(hasMoved);
    this.#heard = [...this.#heard.slice(movedAt + 1), now].slice(-MOST_STATES);
    if (this.progress < 1 || this.isCrowded) return;
    this.stop();
    done({ point: [..."xyz"].map((key) => this.#lately(key)), radius: this.#lately("radius_m") });
  }
}

/** A view's words and buttons while it listens. */
export const whileListening = (listening, cancel) => ({
  title: "Keep talking…",
  hint: listening.isCrowded
    ? "More than one voice can be heard. Ask for quiet, or switch the television off."
    : "Stay where you are, and say anything at all.",
  progress: listening.progress,
  secondary: { label: "Cancel", run: cancel },
});
