// The questions of one task. One of them is marked, and the digits answer that one.

import { asSeconds } from "./player.js";
import { element } from "./shared.js";

// In the order of the keyboard's rows, without the player's letters.
const KEYS = [..."1234567890qwetyupasdfghjklzcvbnm"];

const isEmpty = (value) => value === undefined || value.length === 0;

export class Form {
  constructor(questions, values, onChange) {
    Object.assign(this, { questions, values, onChange });
    this.player = null;
    this.painters = [];
    this.actions = questions.map(() => new Map()); // for each question, what its keys do while it is marked
    this.anyTime = new Map(); // the keys that work whichever is marked
    for (const question of questions) {
      for (const option of question.options ?? []) {
        if (option.key) this.anyTime.set(option.key.toLowerCase(), null);
      }
    }
    this.nodes = questions.map((question, place) => this.fieldset(question, place));
    this.marked = 0;
    this.paint();
  }

  fieldset(question, place) {
    const optional = question.required ? null : element("span", { className: "muted" }, " optional");
    const builders = { choice: this.choice, text: this.text, moment: this.marks, span: this.marks };
    const parts = builders[question.type].call(this, question, place);
    const node = element("fieldset", { name: question.name }, element("legend", {}, question.label, optional));
    node.append(element("div", { className: "options" }, ...parts));
    node.addEventListener("focusin", () => this.mark(place));
    return node;
  }

  choice(question, place) {
    const free = KEYS.filter((key) => !this.anyTime.has(key));
    const parts = [];
    for (const option of question.options) {
      const key = option.key.toLowerCase() || free.shift();
      const pick = () => this.pick(question, option, place);
      if (key) (option.key ? this.anyTime : this.actions[place]).set(key, pick);
      const hint = key ? element("kbd", { className: option.key ? "" : "local" }, key.toUpperCase()) : null;
      const button = element("button", { type: "button", value: option.value, onclick: pick }, hint, option.label);
      this.painters.push(() => button.setAttribute("aria-pressed", this.picked(question).includes(option.value)));
      parts.push(button);
    }
    if (question.other) parts.push(this.other(question, place, free.shift()));
    return parts;
  }

  picked(question) {
    return [this.values[question.name] ?? []].flat();
  }

  // The picked answers that can stand beside another.
  sociable(question) {
    const alone = question.options.filter((option) => option.alone).map((option) => option.value);
    return this.picked(question).filter((value) => !alone.includes(value));
  }

  pick(question, option, place) {
    const wasPicked = this.picked(question).includes(option.value);
    if (!question.several) {
      this.set(question, wasPicked && !question.required ? undefined : option.value);
    } else if (option.alone) {
      this.set(question, wasPicked ? [] : [option.value]);
    } else {
      const others = this.sociable(question).filter((value) => value !== option.value);
      this.set(question, wasPicked ? others : [...others, option.value]);
    }
    const isFinished = !wasPicked && (!question.several || option.alone);
    this.mark(isFinished ? this.following(place) : place);
  }

  // Marks have their own keys, and optional text is seldom typed, so the digits pass over both.
  following(place) {
    const takesDigits = ({ type, required }) => type === "choice" || (type === "text" && required);
    const next = this.questions.findIndex((each, at) => at > place && takesDigits(each));
    return next < 0 ? place : next;
  }

  other(question, place, key) {
    const isListed = (value) => question.options.some((option) => option.value === value);
    const input = element("input", { type: "text", maxLength: 80, placeholder: "another word" });
    input.ariaLabel = `${question.label}: another word`;
    input.oninput = () => {
      const typed = input.value.trim() ? [input.value] : [];
      this.set(question, question.several ? [...this.sociable(question).filter(isListed), ...typed] : typed[0]);
    };
    this.painters.push(() => {
      if (document.activeElement === input) return;
      input.value = this.picked(question).find((value) => !isListed(value)) ?? "";
    });
    return this.typing(input, place, key);
  }

  text(question, place) {
    const input = element("input", { type: "text", maxLength: question.longest, autocomplete: "off" });
    input.ariaLabel = question.label;
    input.value = this.values[question.name] ?? "";
    input.oninput = () => this.set(question, input.value.trim() ? input.value : undefined);
    return [this.typing(input, place, "1")];
  }

  typing(input, place, key) {
    if (!key) return input;
    this.actions[place].set(key, () => input.focus());
    const hint = element("kbd", { className: "local" }, key.toUpperCase());
    return element("label", { className: "typing" }, hint, input);
  }

  marks(question) {
    const isSpan = question.type === "span";
    const put = (end) => () => {
      if (!this.player) return;
      const now = this.player.mark;
      const [start, stop] = isSpan ? (this.values[question.name] ?? [now, now]) : [];
      const span = end ? [Math.min(start, now), now] : [now, Math.max(stop, now)];
      this.set(question, isSpan ? span : now);
    };
    const commands = [["i", isSpan ? "Start here" : "Mark here", put(false)]];
    if (isSpan) commands.push(["o", "End here", put(true)]);
    commands.push(["x", "Clear", () => this.set(question, undefined)]);

    const parts = [];
    for (const [key, label, onclick] of commands) {
      this.anyTime.set(key, onclick);
      parts.push(element("button", { type: "button", onclick }, element("kbd", {}, key.toUpperCase()), label));
    }
    const shown = element("output");
    this.painters.push(() => {
      shown.value = this.picked(question).map(asSeconds).join(" to ") || "not marked";
      this.player?.showMarks(this.picked(question));
    });
    return [...parts, shown];
  }

  set(question, value) {
    if (isEmpty(value)) delete this.values[question.name];
    else this.values[question.name] = value;
    this.onChange();
    this.paint();
  }

  mark(place) {
    this.marked = Math.min(Math.max(place, 0), this.nodes.length - 1);
    this.paint();
  }

  paint() {
    for (const painter of this.painters) painter();
    this.nodes.forEach((node, place) => node.classList.toggle("marked", place === this.marked));
  }

  // The first question that still needs an answer. It becomes the marked one.
  unanswered() {
    const place = this.questions.findIndex((each) => each.required && isEmpty(this.values[each.name]));
    if (place < 0) return null;
    this.mark(place);
    this.reveal();
    return this.questions[place];
  }

  reveal() {
    this.nodes[this.marked].scrollIntoView({ block: "nearest" });
  }

  // Whether the key was one of the form's.
  press(key) {
    const action = this.anyTime.get(key) ?? this.actions[this.marked].get(key);
    if (action) action();
    else if (key === "arrowdown") this.mark(this.marked + 1);
    else if (key === "arrowup") this.mark(this.marked - 1);
    else return false;
    this.reveal();
    return true;
  }
}
