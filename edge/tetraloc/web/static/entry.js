// Edits one zone, seat or loudspeaker.

import { act, go, saveChanges, saved, say, submit } from "./actions.js";
import { call } from "./api.js";
import { $, $$, setText } from "./dom.js";
import { Form, stored } from "./forms.js";
import { known } from "./node.js";
import { foundPlaces, isPoint, liveScene, minus, toCentimetres } from "./scene.js";

const HIGHEST_M = 60;
const WORDS = {
  zones: {
    title: "What is this place called?",
    hint: "Its zone is on while someone speaks in it.",
    remove: "Remove this zone",
  },
  seats: { title: "Name this seat", hint: "People often speak from here.", remove: "Forget this seat" },
  loudspeakers: {
    title: "Is this a loudspeaker?",
    hint: "The voices from here sound like a television's or a radio's.",
    remove: "Forget this loudspeaker",
  },
};

export const step = "places";
export const faults = [];
export const redirect = () => !subject && "places";

const form = new Form($("#entry-form"));
let subject = stored.get("entry"); // {list, identity, found}

export const hasDraft = () => Boolean(subject) && form.isEdited;

/** A draft's corners are in the present axes. */
export function refuseUnderDraft() {
  if (hasDraft()) throw new Error("A place is still being edited. Save or discard it first, under Places.");
}

/** `identity` has the keys by which its table is known. `found` has the `position` and `number` that the node learned. */
export function editEntry(list, identity, edits = {}, found = null) {
  stored.set("entry", (subject = { list, identity, found }));
  form.discard();
  form.show(inFile().entry ?? {});
  for (const [key, value] of Object.entries(edits)) form.put(key, value);
  $("details", form.element).open = false;
  go("entry");
}

function close() {
  form.discard();
  stored.set("entry", (subject = null));
}

/** Looked for anew each time, because the file may have changed. `index` is past the end for a new entry. */
function inFile() {
  const entries = known.file.values[subject.list].map((entry, was) => ({ ...entry, was }));
  const isIt = (entry) =>
    subject.identity && Object.entries(subject.identity).every(([key, value]) => String(entry[key]) === String(value));
  const entry = entries.find(isIt);
  return { entries, entry, index: entry?.was ?? entries.length };
}

function request(changes) {
  const { entries, entry, index } = inFile();
  const { list, identity, found } = subject;
  if (changes.height)
    changes.height = [changes.height[0] ?? 0, changes.height[1] ?? known.settings.room.size?.[2] ?? HIGHEST_M];
  const start = entry ?? { ...identity, name: null, position: found?.position };
  const hide = list === "loudspeakers" && { hide: form.get("hide") };
  return { changes: { [list]: entries.toSpliced(index, 1, { ...start, ...changes, ...hide }) } };
}

const save = () =>
  act("Saving…", async () => {
    const name = form.get("name");
    const file = await submit(form, "PUT", "settings", request, `${subject.list}.${inFile().index}.`);
    if (subject.list === "zones") stored.set("entry", (subject = { ...subject, identity: { name } }));
    saved(file);
    form.show(inFile().entry);
    if (form.isEdited) return; // typed while it was being saved
    close();
    go("places");
    say(name ? `“${name}” is saved.` : "Saved.", { undoes: file.revision });
  });

$("#remove-entry").onclick = () =>
  act("Removing…", async () => {
    const { entries, entry } = inFile();
    const { list, found } = subject;
    if (found && !confirm("The node forgets what it has learned of this place, which cannot be undone. Go on?")) return;
    const file = entry && (await saveChanges({ [list]: entries.filter((each) => each !== entry) }));
    if (found?.number != null) await call("POST", "forget", { kind: list.slice(0, -1), number: found.number });
    close();
    go("places");
    const text = found ? "Forgotten." : `“${entry.name}” is removed.`;
    if (file) saved(file, text);
    else say(text);
  });

for (const chip of $$("#suggestions button")) chip.onclick = () => form.put("name", chip.textContent);

function zoneView(entry) {
  const [name, corners, azimuth] = ["name", "corners", "azimuth"].map((key) => form.get(key));
  const scene = liveScene();
  const zones = scene.zones.filter((zone) => zone.name !== entry?.name);
  const shape = corners?.length > 2 ? { corners } : isPoint(azimuth, 2) ? { azimuth } : null;
  if (shape) zones.push({ name: name ?? "", ...shape, ignore: form.get("ignore"), isDraft: true });
  if (!shape?.corners) return { scene: { ...scene, zones } };
  const handles = corners.map((at, i) => ({
    at,
    kind: "corner",
    name: `Corner ${i + 1}`,
    move: ([x, y]) => form.put("corners", corners.with(i, [x, y])),
  }));
  const middle = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
  const shift = (point) =>
    form.put(
      "corners",
      corners.map((corner) => toCentimetres(minus(corner, minus(middle, point)))),
    );
  return {
    scene: { ...scene, zones, alsoShown: corners },
    handles: [{ at: middle, kind: "corner whole", name: "The whole zone", move: shift }, ...handles],
  };
}

export function draw() {
  const { list, found } = subject;
  const { entry } = inFile();
  form.show(entry ?? {});
  const isSector = form.get("azimuth") !== null || Boolean(entry?.azimuth);
  for (const part of $$("[data-lists]", form.element)) part.hidden = !part.dataset.lists.includes(list);
  form.field("corners").hidden = isSector;
  form.field("azimuth").hidden = !isSector;
  form.field("height").hidden = !known.settings.array.position && !entry?.height; // nothing says where the floor is
  const taken = known.file.values[list].map(({ name }) => name);
  for (const chip of $$("#suggestions button")) chip.hidden = taken.includes(chip.textContent);
  $("#suggestions").hidden ||= Boolean(entry);
  $("#remove-entry").hidden = !entry && !found;
  setText($("#remove-entry"), WORDS[list].remove);
  const leave = () => {
    close();
    go("places");
  };
  return {
    ...WORDS[list],
    ...(list === "zones" && entry && { title: "Edit the zone" }),
    ...(found ? { scene: { ...liveScene(), ...foundPlaces(), wanted: found.position } } : zoneView(entry)),
    primary: { label: "Save", run: save, isOff: !form.isEdited },
    secondary: { label: form.isEdited ? "Discard" : "Back", run: leave },
  };
}
