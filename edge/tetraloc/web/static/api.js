// Calls the node. A refusal throws an Error with the node's own words, its `status`, and `problems` by settings key.

import { $ } from "./dom.js";

export const NO_ANSWER = "The node does not answer.";

export async function call(method, route, body) {
  let response;
  try {
    response = await fetch(`api/${route}`, {
      method,
      headers: { "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error(NO_ANSWER);
  }
  // Here and not on the login page, because leaving would lose what has been typed.
  if (response.status === 401 && !$("#login").open) $("#login").showModal();
  const answer = await response.json().catch(() => ({ error: "The node failed. Its log says why." }));
  if (!response.ok)
    throw Object.assign(new Error(answer.error), { status: response.status, problems: answer.problems });
  return answer;
}

$("#login form").onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch("login", { method: "POST", body, redirect: "manual" }).catch(() => null);
  const isIn = response?.type === "opaqueredirect";
  const refusal = async () =>
    response?.status === 401 ? "That is not the password." : ((await response?.text()) ?? NO_ANSWER);
  $("[role=alert]", form).textContent = isIn ? "" : await refusal();
  form.ariaBusy = null;
  if (!isIn) return;
  form.reset();
  $("#login").close();
};
