// Step 4: the broker, proved by a message that comes back, and what will arrive there.

import { act, go, saved, say, submit } from "./actions.js";
import { $, html, rebuild } from "./dom.js";
import { Form } from "./forms.js";
import { zoneState } from "./live.js";
import { known } from "./node.js";
import { liveScene } from "./scene.js";

const ADDRESS = /^(?:(mqtts?|tcp|ssl|https?):\/\/)?([^\s/:@]+)(?::(\d+))?\/?$/i;

export const step = "connect";
export const faults = ["broker"];

const form = new Form($("#connect-form"), () => (hasFailed = false));
let hasFailed = false; // the test, of the form as it stands

/** "mqtts://broker:8883" fills three fields. A web address has the port of some other service. */
function splitAddress() {
  const [whole, scheme = "", host, port] = form.get("mqtt.host")?.match(ADDRESS) ?? [];
  if (whole === host) return;
  form.put("mqtt.host", host);
  if (port && !/^http/i.test(scheme)) form.put("mqtt.port", Number(port));
  if (/^(mqtts|ssl)$/i.test(scheme)) form.put("mqtt.tls", true);
}

function request({ mqtt: { password = "", ...mqtt } = {}, ...rest }) {
  return { changes: { ...rest, mqtt }, password };
}

const save = async (text) => saved(await submit(form, "PUT", "settings", request), text);

const test = () =>
  act("Sending a test message…", async () => {
    splitAddress();
    const tested = JSON.stringify(form.read().changes);
    const { broker, problems } = await submit(form, "POST", "broker-test", request);
    if (tested !== JSON.stringify(form.read().changes)) return say("The form changed during the test. Press again.");
    hasFailed = !broker;
    if (broker && form.isEdited) await save(`A test message came back from ${broker}. Saved.`);
    else say(broker ? `A test message came back from ${broker}.` : "No test message came back.", { isBad: !broker });
    form.showProblems(problems);
  });

const saveAnyway = () =>
  act("Saving…", async () => {
    await save("Saved, although the test failed.");
    hasFailed = false;
  });

function showArrivals() {
  const { prefix, entities, zones } = known.settings;
  const name = form.get("name") ?? "room";
  const topics = zones
    .filter(({ ignore }) => !ignore)
    .map((zone) => [`${prefix}/${name}/zones/${zone.name}`, known.state?.broker.ok ? zoneState(zone) : "On or off"]);
  const topic = ([text, value]) =>
    html("li", {}, html("code", {}, text), html("small", { class: value === "On" ? "on" : "" }, value));
  rebuild($("#topics"), [...topics, [`${prefix}/${name}/talkers`, "Positions"]], (list) => list.map(topic));
  $("#home-assistant").hidden = !form.get("mqtt.discovery");
  const shown = entities.filter((entity) => !entity.entity_category).map((entity) => entity.name);
  rebuild($("#home-assistant div"), [name, shown], () => [
    html(
      "p",
      { class: "hint" },
      "With the MQTT integration, a device named ",
      html("b", {}, name),
      " appears by itself, with diagnostics and these:",
    ),
    html("ul", { class: "chips" }, ...shown.map((text) => html("li", {}, text))),
  ]);
}

export function draw() {
  form.show(known.file.values);
  $("input", form.field("mqtt.password")).placeholder = known.file.has_password ? "as saved" : "";
  showArrivals();
  const view = {
    scene: liveScene(),
    isPlanOptional: true,
    title: "Connect",
    hint: "Enter the MQTT broker that your home automation uses.",
  };
  const discard = { label: "Discard", run: () => form.discard() };
  if (form.isEdited) {
    return {
      ...view,
      faults: [],
      primary: { label: "Test and save", run: test },
      secondary: hasFailed ? { label: "Save anyway", run: saveAnyway } : discard,
    };
  }
  const [check, finish] = [
    { label: "Test", run: test },
    { label: "Finish", run: () => go("live") },
  ];
  if (known.state?.broker.ok)
    return {
      ...view,
      title: "Connected",
      hint: "The node is publishing to this broker.",
      primary: finish,
      secondary: check,
    };
  // That nothing answers at the default address is no news.
  return {
    ...view,
    ...(!Object.keys(known.file.values.mqtt).length && { faults: [] }),
    primary: check,
    secondary: { ...finish, label: "Skip" },
  };
}
