// The checks of the wiring that have been made in this tab. Each holds for one array, card and channel order.

import { stored } from "./forms.js";
import { known } from "./node.js";

const wiringOf = ({ values: { array, audio } }) =>
  JSON.stringify([array.preset, array.microphones, audio.device, audio.channels]);

export const isChecked = (check) => stored.get(check) === wiringOf(known.file);
export const uncheck = (check) => stored.set(check, null);
export const markChecked = (check, file = known.file) => stored.set(check, wiringOf(file));
