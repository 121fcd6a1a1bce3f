// The node itself: undo, its speed, a report for whoever helps, and logging out.

import { act, undo } from "./actions.js";
import { call } from "./api.js";
import { $, html, setText } from "./dom.js";
import { discardAll, isAnyEdited } from "./forms.js";
import { known } from "./node.js";
import { liveScene } from "./scene.js";

export const step = null;
export const faults = ["audio", "broker"];

$("#undo-last").onclick = undo;
$("#log-out").onclick = () =>
  act("Logging out…", async () => {
    if (isAnyEdited() && !confirm("This drops the changes that you have not saved. Log out?")) return;
    await call("POST", "logout", {});
    discardAll();
    location.assign("login");
  });

const milliseconds = (times) =>
  times?.p50 == null ? "unknown" : `${times.p50.toFixed(1)} ms; 99% under ${times.p99.toFixed(1)}`;
const share = (msPerS) => (msPerS == null ? "unknown" : `${(msPerS / 10).toFixed(1)}% of a core`);

const rowsOf = (figures) => ({
  Board: figures.board,
  "Sound to message": milliseconds(figures.latency_ms),
  "CPU in speech": share(figures.cpu_ms_per_s),
  "CPU in quiet": share(figures.quiet_cpu_ms_per_s),
  Memory: figures.memory_mb == null ? "unknown" : `${figures.memory_mb.toFixed(0)} MB`,
  Throttling: figures.throttling ? figures.throttling.join(", ") || "none" : "unknown",
});

// Not through `act`: the rest of the page can be used meanwhile.
$("#bench").onclick = async ({ target }) => {
  if (target.ariaDisabled) return;
  target.ariaDisabled = "true";
  setText($("#bench-said"), "Measuring…");
  try {
    const rows = Object.entries(rowsOf(await call("POST", "bench", {})));
    $("#figures tbody").replaceChildren(
      ...rows.map(([name, value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value))),
    );
    $("#figures").hidden = false;
    setText($("#bench-said"), "The report now holds these figures too.");
  } catch (error) {
    setText($("#bench-said"), error.message);
  }
  target.ariaDisabled = null;
};

export function draw() {
  const { file, settings } = known;
  setText($("#file-name"), file.file);
  $("#undo-last").disabled = !file.can_undo;
  $("#log-out").hidden = !settings.is_locked;
  return { scene: liveScene(), isPlanOptional: true, title: "This node" };
}
