// What both pages need: requests that carry the link's token, and elements in which text stays text.

const token = location.hash.slice(1);
const SECONDS_TO_REPLY = 20;

// Another link in the same tab is another person.
addEventListener("hashchange", () => location.reload());

export const byId = (id) => document.getElementById(id);
export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

// The server answered, and said no. Trying again would not help.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Children that are strings become text nodes. Nothing in these pages is ever parsed as HTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

export function tell(text, tone = "") {
  const message = byId("message");
  message.textContent = text;
  message.className = `notice ${tone}`;
  message.hidden = !text;
}

export async function request(path, body, seconds = SECONDS_TO_REPLY) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body ? JSON.stringify(body) : undefined,
    signal: AbortSignal.timeout(seconds * 1000),
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (response.status > 500) throw new Error(error ?? "The server does not answer.", { cause: "server" });
  throw new Refusal(response.status, error ?? "The server refused that.");
}

// Asks until the server replies. It stores an answer only once, however often that is sent.
export async function insist(path, body) {
  for (let tries = 0; ; tries++) {
    try {
      const reply = await (await request(path, body)).json();
      if (tries) tell("");
      return reply;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const reason = error.cause === "server" ? error.message : "No connection.";
      tell(`${reason} Nothing is lost. Trying again…`);
      await sleep(Math.min(0.25 * 2 ** tries, 4));
    }
  }
}

export function rubricOf({ rubric, addenda }) {
  const parts = [];
  for (const { date, text } of [...addenda].reverse()) {
    parts.push(element("p", { className: "notice prose" }, element("strong", {}, `Added ${date}: `), text));
  }
  if (rubric) parts.push(element("p", { className: "prose" }, rubric));
  return parts;
}
