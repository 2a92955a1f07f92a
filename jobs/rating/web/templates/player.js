// A video with a timeline, frame steps and marks. Marks are in seconds from the anchor.

import { element } from "./shared.js";

// A seek to the very start of a frame may land on the frame before.
const INTO_FRAME = 0.002;

export function asSeconds(mark) {
  return `${mark < 0 ? "−" : "+"}${Math.abs(mark).toFixed(2)} s`;
}

export class Player {
  constructor({ anchor, hold, pauses }, url, frames) {
    Object.assign(this, { anchor, hold, frames });
    this.mustPause = pauses;
    this.video = element("video", { src: url, muted: true, playsInline: true, preload: "auto" });
    this.slider = element("input", { type: "range", min: 0, max: frames.at(-1), step: "any", value: 0 });
    this.slider.ariaLabel = "Position in the clip";
    this.marks = element("div", { className: "marks" });
    this.clock = element("output", { className: "clock" });
    this.toggle = this.button("Play", "Space", () => this.playOrPause());
    this.node = element(
      "div",
      { className: "player" },
      this.video,
      element("div", { className: "timeline" }, this.marks, this.slider),
      element(
        "div",
        { className: "controls" },
        this.toggle,
        this.button("− frame", "←", () => this.step(-1)),
        this.button("+ frame", "→", () => this.step(1)),
        this.button("Replay", "R", () => this.replay()),
        this.clock,
      ),
    );
    this.slider.oninput = () => this.goTo(this.frameAt(Number(this.slider.value)));
    this.video.onclick = () => this.playOrPause();
    this.video.onplay = () => this.follow();
    this.video.onpause = this.video.ontimeupdate = () => this.update();
    this.showMarks([]);
    this.update();
  }

  button(label, key, onclick) {
    return element("button", { type: "button", onclick }, element("span", {}, label), element("kbd", {}, key));
  }

  frameAt(seconds) {
    return Math.max(0, this.frames.findLastIndex((start) => start <= seconds + INTO_FRAME / 2));
  }

  get frame() {
    return this.frameAt(this.video.currentTime);
  }

  // The mark for the frame on show. While the anchor's frame is held still, no time passes.
  get mark() {
    const since = this.frames[this.frame] - this.anchor;
    const mark = since <= 0 ? since : Math.max(0, since - this.hold);
    return Math.round(mark * 1000) / 1000;
  }

  goTo(frame) {
    this.video.pause();
    const within = Math.min(Math.max(frame, 0), this.frames.length - 1);
    this.video.currentTime = this.frames[within] + INTO_FRAME;
    this.update();
  }

  step(frames) {
    this.goTo(this.frame + frames);
  }

  jump(seconds) {
    this.goTo(this.frameAt(this.video.currentTime + seconds));
  }

  play() {
    this.video.play().catch(() => this.update()); // a browser may wait for a tap
  }

  playOrPause() {
    if (this.video.paused) this.play();
    else this.video.pause();
  }

  replay() {
    this.video.currentTime = 0;
    this.play();
  }

  // Runs at each repaint while the clip plays.
  follow() {
    if (this.video.paused || !this.node.isConnected) return;
    const anchorFrame = this.frameAt(this.anchor);
    if (this.mustPause && this.frame >= anchorFrame) {
      this.mustPause = false;
      this.goTo(anchorFrame);
      return;
    }
    this.update();
    requestAnimationFrame(() => this.follow());
  }

  update() {
    this.slider.value = this.video.currentTime;
    this.toggle.firstChild.textContent = this.video.paused ? "Play" : "Pause";
    const isAtAnchor = this.frame === this.frameAt(this.anchor) || this.mark === 0;
    this.clock.value = isAtAnchor ? "the moment" : asSeconds(this.mark);
    this.node.classList.toggle("at-anchor", isAtAnchor);
  }

  // One mark is a line, and two are a band.
  showMarks(marks) {
    const drawn = [this.band("anchor", this.anchor, this.anchor + this.hold)];
    const places = marks.map((mark) => this.anchor + mark + (mark > 0 ? this.hold : 0));
    if (places.length) drawn.push(this.band("mark", places[0], places.at(-1)));
    this.marks.replaceChildren(...drawn);
  }

  band(className, start, end) {
    const percent = (seconds) => Math.min(100, (100 * seconds) / (this.frames.at(-1) || 1));
    const band = element("span", { className });
    band.style.left = `${percent(start)}%`;
    band.style.width = `${percent(end) - percent(start)}%`;
    return band;
  }

  // Whether the key was one of the player's.
  press(key, withShift) {
    if (key === " ") this.playOrPause();
    else if (key === "r") this.replay();
    else if (key === "arrowleft" || key === "arrowright") {
      const direction = key === "arrowleft" ? -1 : 1;
      if (withShift) this.jump(direction);
      else this.step(direction);
    } else return false;
    return true;
  }
}
