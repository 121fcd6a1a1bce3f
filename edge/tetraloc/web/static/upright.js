// Swapped cables make a tetrahedron sound as if it lay on its side. One sound from above settles that at once.

import { act, go, saved } from "./actions.js";
import { call } from "./api.js";
import { $ } from "./dom.js";
import { refuseUnderDraft } from "./entry.js";
import { Listening, whileListening } from "./listening.js";
import { known } from "./node.js";
import { liveScene, minus } from "./scene.js";
import { isChecked, markChecked } from "./wiring.js";

export const step = "talk";
export const faults = ["audio"];
export const isUprightDue = () => known.settings.may_lie_on_its_side && !isChecked("upright");
export const redirect = () => !known.settings.may_lie_on_its_side && "talk";

let listening = null;

export function leave() {
  listening?.stop();
  listening = null;
}

function listen(sign) {
  listening = new Listening(({ point }) => {
    listening = null;
    act("Checking…", async () => {
      refuseUnderDraft();
      const before = known.file.values.audio.channels;
      const file = await call("PUT", "upright", {
        up: minus(point, liveScene().centre).map((metres) => sign * metres),
      });
      markChecked("upright", file);
      const isSame = String(before) === String(file.values.audio.channels);
      saved(file, isSame ? "Up is up." : "The cables are in another order, which is put right.", "talk");
    });
  });
}

$("#skip-upright").onclick = () => {
  markChecked("upright");
  go("talk");
};

export function draw() {
  if (listening) return { picture: "upright", ...whileListening(listening, leave) };
  const isOff = !known.state?.hearing;
  return {
    picture: "upright",
    title: "Which way is up?",
    hint: "Talk from straight above the array, or from below if it is high. This finds swapped cables.",
    primary: { label: "I am above it", run: () => listen(1), isOff },
    secondary: { label: "I am below it", run: () => listen(-1), isOff },
  };
}
