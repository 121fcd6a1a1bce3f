// Step 1: the card and the array on it, and a sign of life from each microphone.

import { act, go, mayChangeGeometry, saved, submit } from "./actions.js";
import { loudness, showChannels } from "./channels.js";
import { $, html, rebuild, svg } from "./dom.js";
import { Form } from "./forms.js";
import { known, loadFile } from "./node.js";

const OWN = "own"; // in the list of presets
const LOOK_FOR_CARDS_MS = 3000;
const HEARD_RISE_DB = 6;
const PICTURE_RADIUS = 62;

export const step = "microphones";
export const faults = ["audio"];

const form = new Form($("#microphones-form"), (key) => {
  const preset = key === "audio.device" && cardOf(form.get(key))?.preset;
  if (preset && preset !== form.get("array.preset")) form.put("array.preset", preset);
  else if (key !== "array.preset") return;
  // Channels that suited one array mean nothing for another.
  const isAsSaved = form.get("array.preset") === values().array.preset;
  for (const name of ["channels", "invert"]) form.put(`audio.${name}`, isAsSaved ? values().audio[name] : null);
  form.put("array.facing", isAsSaved ? values().array.facing : frontOf(form.get("array.preset")));
});
const quietest = new Map(); // dBFS by channel
const hasHeard = new Set();
let timer = null;

const cardOf = (device) => known.file.cards.find((card) => card.device === device);
const frontOf = (preset) => (known.file.presets[preset]?.is_line ? "+x" : null); // a line hears both its sides alike

export function enter() {
  timer = setInterval(() => known.state?.hearing === false && loadFile(), LOOK_FOR_CARDS_MS);
}

export function leave() {
  clearInterval(timer);
}

/** The file's, or the likeliest card while it names none. */
function values() {
  const { values, cards } = known.file;
  const array = { ...values.array, preset: values.array.microphones ? OWN : values.array.preset };
  if (values.audio.device) return { ...values, array };
  const card = cards.find(({ preset }) => preset) ?? (cards.length === 1 ? cards[0] : null);
  return {
    audio: { ...values.audio, device: card?.device },
    array: { ...array, preset: array.preset ?? card?.preset, facing: array.facing ?? frontOf(card?.preset) },
  };
}

function offer(key, choices) {
  const option = ([value, text]) => html("option", value ? { value } : { value, disabled: "" }, text);
  rebuild($("select", form.field(key)), [["", "Choose…"], ...choices], (list) => list.map(option));
}

function showForm() {
  const { cards, presets } = known.file;
  const isPlain = ({ title, preset }) => preset && cards.filter((card) => card.title === title).length === 1;
  const devices = new Map(
    cards.map((card) => [card.device, isPlain(card) ? card.title : `${card.title} · ${card.device}`]),
  );
  for (const device of [known.file.values.audio.device, form.get("audio.device")]) {
    if (device && !devices.has(device)) devices.set(device, device);
  }
  offer("audio.device", [...devices]);
  const arrays = Object.entries(presets).map(([name, { title, microphones }]) => [
    name,
    `${title} · ${microphones.length} mics`,
  ]);
  offer("array.preset", [...arrays, [OWN, "Another array…"]]);
  form.show(values());
  form.field("array.microphones").hidden = form.get("array.preset") !== OWN;
}

function request(changes, problems) {
  const [device, preset] = [form.get("audio.device"), form.get("array.preset")];
  if (!preset) problems["array.preset"] = "Choose the array that is plugged into this card.";
  const layout =
    preset === OWN ? { preset: null, microphones: form.get("array.microphones") } : { preset, microphones: null };
  return {
    changes: {
      audio: { ...changes.audio, device: device ?? "" },
      array: { facing: form.get("array.facing"), ...(preset && layout) },
    },
  };
}

const save = () =>
  act("Switching on…", async () => {
    if (!mayChangeGeometry()) return;
    saved(await submit(form, "PUT", "settings", request));
    quietest.clear();
    hasHeard.clear();
  });

function noteLevels(channels, isSpoken) {
  for (const { channel, level_dbfs: level, state } of channels) {
    quietest.set(channel, Math.min(level, quietest.get(channel) ?? 0));
    if (state !== "ok") hasHeard.delete(channel);
    else if (isSpoken || level > quietest.get(channel) + HEARD_RISE_DB) hasHeard.add(channel);
  }
}

/** A flat array from above, and any other along a diagonal, so that a tetrahedron shows its shape. */
function picture(microphones) {
  const isSolid = new Set(microphones.map(([, , z]) => z)).size > 1;
  const flat = microphones.map(([x, y, z]) =>
    isSolid ? [(y - x) / Math.SQRT2, (x + y - 2 * z) / Math.sqrt(6)] : [x, -y],
  );
  const scale = PICTURE_RADIUS / Math.max(1e-3, ...flat.map((point) => Math.hypot(...point)));
  const places = flat.map((point) => point.map((value) => value * scale));
  const struts = places.flatMap((from, i) =>
    places.slice(0, i).map((to) => svg("path", { class: "strut", d: `M${from}L${to}` })),
  );
  const microphone = (place) =>
    svg(
      "g",
      { class: "microphone", transform: `translate(${place})` },
      svg("circle", { class: "halo", r: 11 }),
      svg("circle", { r: 11 }),
      svg("text", {}),
    );
  return [
    svg("circle", { class: places.length ? "board" : "board absent", r: PICTURE_RADIUS + 22 }),
    ...(isSolid ? struts : []),
    ...places.map(microphone),
  ];
}

function showPicture(channels) {
  const preset = form.get("array.preset");
  const microphones = (preset === OWN ? form.get("array.microphones") : known.file.presets[preset]?.microphones) ?? [];
  rebuild($("#array-picture"), microphones, picture);
  $("#array-picture")
    .querySelectorAll(".microphone")
    .forEach((microphone, i) => {
      const [channel, [halo, , text]] = [channels[i], microphone.children];
      microphone.setAttribute(
        "class",
        `microphone ${channel ? (channel.state !== "ok" ? "bad" : hasHeard.has(channel.channel) ? "heard" : "") : ""}`,
      );
      halo.style.transform = `scale(${channel ? 1 + 1.9 * loudness(channel) : 1})`;
      text.textContent = channel?.channel ?? "";
    });
}

export function draw() {
  showForm();
  const { state, file } = known;
  const isNew = !file.values.audio.device;
  const isDraft = isNew || form.isEdited;
  const channels = isDraft ? [] : (state?.channels ?? []);
  noteLevels(
    channels,
    state?.talkers.some(({ speaking }) => speaking),
  );
  showPicture(channels);
  $("#hearing").hidden = !channels.length;
  showChannels($("#hearing ul"), ({ channel }) => (hasHeard.has(channel) ? "✓ hears" : "quiet"));

  const card = cardOf(form.get("audio.device"));
  if (isNew && !file.cards.length)
    return { title: "Plug in the array", hint: "No sound card has been found. It will appear here by itself." };
  if (isDraft) {
    return {
      title: card?.preset ? `${card.title} found` : "Which array is it?",
      hint: "The sound never leaves this node, and is not recorded.",
      primary: { label: isNew ? "Switch it on" : "Save", run: save },
      secondary: !isNew && { label: "Discard", run: () => form.discard() },
    };
  }
  const next = { label: "Next", run: () => go("talk") };
  if (!state?.hearing) {
    const [title, hint] = state?.notices.audio
      ? ["The node cannot hear", "It goes on by itself once this is put right."]
      : ["Waiting for sound…", ""];
    return { title, hint, secondary: { ...next, label: "Skip" } };
  }
  const isProved = channels.every(({ channel }) => hasHeard.has(channel));
  return {
    title: isProved ? `All ${channels.length} microphones hear` : "Say something",
    hint: `Put the array where it will stay, about level, and ${known.settings.is_line ? "facing the room" : "in the open"}.`,
    primary: next,
  };
}
