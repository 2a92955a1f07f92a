// The owner's page. It asks for the state of the study every few seconds.

import { byId, element, insist, rubricOf, sleep, tell } from "./shared.js";

const SECONDS_BETWEEN_LOOKS = 5;
const painted = new Map(); // what each part last showed, so that one which is the same keeps its selection
let requests = 0;

function paint(id, data, build) {
  const text = JSON.stringify(data);
  if (painted.get(id) === text) return;
  painted.set(id, text);
  byId(id).replaceChildren(...build(data));
}

function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const head = element("thead", {}, line("th", headings));
  const body = element("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return element("div", { className: "scroll" }, element("table", {}, head, body));
}

const muted = (text) => element("p", { className: "muted" }, text);
const button = (label, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, label);

async function ask(order) {
  const number = ++requests;
  try {
    const state = await insist("owner", order);
    if (order) tell("");
    if (number === requests) show(state);
    return true;
  } catch (error) {
    tell(error.message, "bad");
    return false;
  }
}

function stepOf({ step, left }) {
  if (!step) return [element("p", {}, "The study is closed, and its log is whole.")];
  const unfinished = left ? `${left} tasks are not answered yet. ` : "";
  const needsCare = ["open", "close"].includes(step.order.action);
  const take = () => {
    if (!needsCare || confirm(`${unfinished}${step.advice}\n\n${step.label}?`.trim())) ask(step.order);
  };
  return [
    button(step.label, take, { className: "primary", disabled: Boolean(step.obstacle) }),
    element("p", {}, step.obstacle ?? step.advice),
  ];
}

function batchRow({ name, open, tasks, done, missing }) {
  const bar = element("progress", { max: tasks || 1, value: done });
  const count = `${done} of ${tasks}${missing ? `, and ${missing} missing` : ""}`;
  return [name, open ? bar : "not open", count];
}

function personRow({ name, done, left, link }, isClosed) {
  const cell = element("div", { className: "options" });
  const change = (action, question) => () => confirm(question) && ask({ action, text: name });
  if (link) {
    const box = element("input", { type: "text", readOnly: true, value: link, ariaLabel: `The link of ${name}` });
    box.onfocus = () => box.select();
    const copy = (event) => {
      box.select();
      document.execCommand("copy"); // the newer clipboard needs HTTPS
      event.target.textContent = "Copied";
    };
    cell.append(box, button("Copy", copy));
    if (!isClosed) cell.append(button("Revoke", change("revoke", `Revoke the link of ${name}? Their answers stay.`)));
  } else {
    cell.append("Revoked");
    if (!isClosed) cell.append(button("New link", change("issue", `Make a new link for ${name}?`)));
  }
  return [name, `${done} done, ${left} left`, cell];
}

function agreementOf(measures) {
  const rows = measures.map(({ name, value, n, gate, status }) => [
    name.replaceAll("_", " "),
    value === null ? "–" : value.toFixed(2),
    String(n),
    gate,
    element("span", { className: status === "not met" ? "unmet" : "" }, status),
  ]);
  return table(["Measure", "Value", "n", "Gate", "Status"], rows);
}

function show(state) {
  const left = state.people.reduce((sum, person) => sum + person.left, 0);
  const done = state.people.reduce((sum, person) => sum + person.done, 0);
  document.querySelector("main").hidden = false;
  byId("title").textContent = state.title;
  byId("summary").textContent = `${done} answers are stored, and ${left || "none"} ${left > 1 ? "are" : "is"} waiting.`;
  byId("addendum").hidden = state.closed;
  paint("notices", [state.pause, state.notices], ([pause, notices]) => [
    ...(pause ? [element("p", { className: "notice bad" }, `The study is paused. ${pause}`)] : []),
    ...notices.map((notice) => element("p", { className: "notice" }, notice)),
  ]);
  paint("step", { step: state.step, left }, stepOf);
  paint("batches", state.batches, (batches) => [table(["Batch", "Progress", "Answers"], batches.map(batchRow))]);
  paint("people", [state.people, state.closed], ([people, isClosed]) => [
    table(["Name", "Tasks", "Private link"], people.map((person) => personRow(person, isClosed))),
  ]);
  paint("agreement", state.agreement, (rows) => [rows.length ? agreementOf(rows) : muted("Nothing to compare yet.")]);
  paint("practice", state.practice, (rows) =>
    rows.length ? [element("h3", {}, "In the second calibration"), agreementOf(rows)] : [],
  );
  paint("rubric", { rubric: state.rubric, addenda: state.addenda }, rubricOf);
  paint("notes", state.notes, (notes) => {
    const rows = notes.map(({ rater, item, task, text }) => [rater, `${item}, ${task}`, text]);
    return [rows.length ? table(["Rater", "Task", "Note"], rows) : muted("None yet.")];
  });
  paint("log", state.log, ({ lines, head }) => [
    `Its ${lines} lines end in the hash `,
    element("code", {}, head),
    ". Reports quote that hash. Keep the last one somewhere else, and nobody can rewrite the log unseen.",
  ]);
}

byId("addendum").onsubmit = async (event) => {
  event.preventDefault();
  if (await ask({ action: "rubric", text: byId("addition").value })) byId("addition").value = "";
};

while (await ask()) await sleep(SECONDS_BETWEEN_LOOKS);
