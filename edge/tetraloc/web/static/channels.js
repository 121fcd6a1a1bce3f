// The level of each of the card's channels.

import { html, rebuild, setText } from "./dom.js";
import { known } from "./node.js";
import { clamp } from "./scene.js";

const QUIETEST_DBFS = -80;
const LOUDEST_DBFS = -10;

export const loudness = ({ level_dbfs: level }) =>
  clamp((level - QUIETEST_DBFS) / (LOUDEST_DBFS - QUIETEST_DBFS), 0, 1);

function whyNone(state) {
  if (!state) return "Unknown while the node does not answer.";
  return state.muted ? "The microphones are muted." : "No sound is coming from the card.";
}

/** `describe` gives the words beside a channel that is sound. */
export function showChannels(list, describe) {
  const channels = known.state?.channels ?? [];
  const row = (number) =>
    html("li", {}, html("b", {}, `Channel ${number}`), html("span", { class: "meter" }, html("i", {})), html("em", {}));
  rebuild(list, [channels.map(({ channel }) => channel), whyNone(known.state)], ([numbers, why]) =>
    numbers.length ? numbers.map(row) : [html("li", { class: "empty" }, why)],
  );
  channels.forEach((channel, i) => {
    const [, meter, words] = list.children[i].children;
    list.children[i].classList.toggle("bad", channel.state !== "ok");
    meter.firstChild.style.transform = `scaleX(${loudness(channel)})`;
    setText(words, channel.state === "ok" ? describe(channel) : channel.state);
  });
}
