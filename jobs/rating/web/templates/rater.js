// A rater's page: shows the first task of their queue, and moves on once the server has stored the answer.

import { Form } from "./form.js";
import { keepOnly, load } from "./media.js";
import { Player } from "./player.js";
import { Refusal, byId, element, insist, rubricOf, sleep, tell } from "./shared.js";

const SECONDS_BETWEEN_LOOKS = 3;
const IDLE = {
  waiting: ["Nothing to rate just now", "All your answers are stored. New tasks will appear here by themselves."],
  paused: ["The study is paused", "All your answers are stored. This page will go on when the study does."],
  closed: ["The study is closed", "All your answers are stored. Thank you."],
};

let state = null; // the server's latest word
let current = null; // the task on show, with its form and its player
let isSending = false;
let requests = 0;

// An answer in the making outlives a reload. A browser may forbid storage, and the page then does without.
const drafts = {
  read: (task) => attempt(() => JSON.parse(localStorage.getItem(task.id))) ?? {},
  write: (task, values) => attempt(() => localStorage.setItem(task.id, JSON.stringify(values))),
  remove: (task) => attempt(() => localStorage.removeItem(task.id)),
};

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

function show(next) {
  const older = state;
  state = next;
  document.title = byId("title").textContent = state.title;
  byId("count").textContent = `${state.done} done, ${state.left} left`;
  byId("bar").value = state.done / (state.done + state.left || 1);
  if (older?.rubric !== state.rubric || older.addenda.length !== state.addenda.length) {
    byId("rubric").replaceChildren(...rubricOf(state));
    byId("rubric-box").hidden = !byId("rubric").hasChildNodes();
    byId("rubric-box").open = true;
  }
  keepOnly([...state.queue, state.previous]);
  const isCorrecting = current?.task.corrects && current.task.corrects === state.previous?.corrects;
  present(isCorrecting ? state.previous : state.queue[0]);
}

function present(task) {
  byId("who").textContent = task ? `${state.name} · ${task.stage}` : state.name;
  byId("back").hidden = !state.previous || Boolean(task?.corrects);
  if (!task) {
    showIdle(...IDLE[state.status]);
    return;
  }
  if (current?.task.id === task.id && current.task.corrects === task.corrects) return;

  const values = drafts.read(task);
  const form = new Form(task.form.questions, values, () => {
    drafts.write(task, values);
    complain("");
  });
  current = { task, form, player: null, isSeen: false };
  byId("idle").hidden = true;
  byId("media").hidden = byId("task").hidden = false;
  byId("heading").textContent = task.corrects ? `Correcting: ${task.form.title}` : task.form.title;
  byId("instruction").textContent = task.form.instruction;
  byId("context").replaceChildren(...task.context.map((line) => element("li", {}, line)));
  byId("context").hidden = !task.context.length;
  byId("questions").replaceChildren(...form.nodes);
  byId("final").hidden = !task.final;
  byId("cancel").hidden = !task.corrects;
  byId("task").dataset.id = task.id;
  complain("");
  document.activeElement.blur();
  scrollTo(0, 0);
  byId("task").scrollTop = 0;
  showMedia(current);
}

function showIdle(heading, text) {
  current = null;
  byId("media").replaceChildren();
  byId("media").hidden = byId("task").hidden = true;
  byId("idle").hidden = false;
  byId("idle").replaceChildren(element("h1", {}, heading), element("p", {}, text));
}

async function showMedia(shown) {
  const place = byId("media");
  const say = (text) => place.replaceChildren(element("p", { className: "blank" }, text));
  byId("store").disabled = true;
  say("Loading…");
  let media = null;
  while (!media && current === shown) {
    media = await load(shown.task).catch(async (error) => {
      if (current === shown) say(error instanceof Refusal ? error.message : "No connection. Trying again…");
      await sleep(SECONDS_BETWEEN_LOOKS);
      if (error instanceof Refusal) await refresh();
    });
  }
  if (current !== shown) return;

  try {
    await (shown.task.video ? showVideo(shown, media) : showPictures(shown.task.pictures, media.urls));
  } catch {
    if (current === shown) say("This browser cannot show this. Try another, or tell the study's owner.");
    return;
  }
  if (current !== shown) return;
  shown.isSeen = true;
  byId("store").disabled = false;
  for (const task of state.queue) load(task).catch(() => {});
}

function showVideo(shown, { urls, frames }) {
  const player = new Player(shown.task.video, urls[0], frames);
  shown.player = shown.form.player = player;
  shown.form.paint();
  byId("media").replaceChildren(player.node);
  player.play();
  return new Promise((resolve, reject) => {
    player.video.onloadeddata = resolve;
    player.video.onerror = reject;
  });
}

function showPictures(captions, urls) {
  const images = urls.map((src, number) => element("img", { src, alt: captions[number] || "The picture to rate" }));
  const figures = images.map((image, number) =>
    element("figure", {}, image, element("figcaption", {}, captions[number])),
  );
  byId("media").replaceChildren(element("div", { className: "pictures" }, ...figures));
  return Promise.all(images.map((image) => image.decode()));
}

function complain(text) {
  byId("fault").textContent = text;
  byId("fault").hidden = !text;
}

async function store() {
  if (isSending || !current?.isSeen) return;
  const { task, form } = current;
  const lacking = form.unanswered();
  if (lacking) {
    complain(`${lacking.label} — needs an answer.`);
    return;
  }
  isSending = byId("task").inert = true;
  requests++; // so that a slower look at the queue cannot bring this task back
  tell("");
  try {
    const next = await insist(`tasks/${task.id}/answer`, { values: { ...form.values }, corrects: task.corrects });
    // The draft of the latest answer is kept, to fill the form in if it is corrected.
    for (const done of [state.previous, task]) {
      if (done && done.id !== next.previous?.id) drafts.remove(done);
    }
    current = null;
    show(next);
  } catch (error) {
    if (error.status === 422) complain(error.message);
    else tell(`Not stored. ${error.message}`, "bad");
  } finally {
    isSending = byId("task").inert = false;
  }
  if (current?.task === task) await refresh();
}

async function refresh() {
  if (isSending) return;
  const number = ++requests;
  try {
    const next = await insist("queue");
    if (number === requests) show(next);
  } catch (error) {
    state = null;
    byId("back").hidden = byId("rubric-box").hidden = true;
    showIdle("No access", error.message);
  }
}

function correct() {
  if (state?.previous && !isSending) present(state.previous);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isSending) return;
  // By their place, the digits work without Shift on every layout.
  const key = /^Digit\d$/.test(event.code) ? event.code.at(-1) : event.key.toLowerCase();
  const target = event.target;
  const isTyping = target.matches("input[type=text]");
  // Someone who moves with Tab expects Enter and Space to press the button that they are on.
  if (target.matches("button, summary") && (key === "enter" || key === " ")) return;

  if (key === "enter") {
    if (!event.repeat) store();
  } else if (isTyping && ["escape", "arrowup", "arrowdown"].includes(key)) {
    target.blur();
    current.form.press(key);
  } else if (isTyping) return;
  else if (key === "backspace" && event.shiftKey) correct();
  else if (current?.player?.press(key, event.shiftKey)) event.preventDefault();
  else if (event.repeat && !key.startsWith("arrow")) return;
  else if (!current?.form.press(key)) return;
  event.preventDefault();
}

addEventListener("keydown", onKey);
// A clicked button would keep the focus, and take the next Enter or Space for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
byId("back").onclick = correct;
byId("cancel").onclick = () => present(state.queue[0]);
byId("task").onsubmit = (event) => {
  event.preventDefault();
  store();
};

await refresh();
for (;;) {
  await sleep(SECONDS_BETWEEN_LOOKS);
  if (state && !current && state.status !== "closed") await refresh();
}
