// Draws a recording, and lets mouse and keyboard select parts of it.

import { clock } from "./spans.js";

export function draw(canvas, sound, spans, from = 0, to = sound.seconds) {
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  const place = (time) => ((time - from) / (to - from)) * width;
  const peak = (x) => ((from + (x / width) * (to - from)) / sound.seconds) * sound.peaks.length;
  pen.fillStyle = "#17548c";
  for (let x = 0; x < width; x++) {
    const own = sound.peaks.slice(Math.floor(peak(x)), Math.floor(peak(x + 1)) + 1);
    const size = Math.max(1, Math.sqrt(Math.max(0, ...own) / 99) * 0.9 * height);
    pen.fillRect(x, (height - size) / 2, 1, size);
  }
  const shade = (start, end, colour) => {
    pen.fillStyle = colour;
    pen.fillRect(place(start), 0, Math.max(place(end) - place(start), 2 * devicePixelRatio), height);
  };
  for (const [start, end] of spans) shade(start, end, "#e0352b70");
  return shade;
}

export class Waveform {
  constructor(canvas, player, { onSelect, onMark }) {
    Object.assign(this, { canvas, player, onSelect, onMark, scroller: canvas.closest("#scroller") });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pressedAt = event.offsetX;
      this.mark = this.timeAt(event);
      this.seek(this.mark);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && this.seek(this.timeAt(event));
    canvas.onpointerup = (event) => this.finish(Math.abs(event.offsetX - this.pressedAt) > 3);
    canvas.onkeydown = (event) => this.press(event);
    player.ontimeupdate = () => player.seeking || this.move(player.currentTime);
    this.scroller.onscroll = () => this.paint();
    addEventListener("resize", () => this.paint());
  }

  show(sound) {
    Object.assign(this, { sound, spans: [], time: 0, mark: null, scale: 1 });
    this.canvas.setAttribute("aria-valuemax", sound.seconds);
    this.move(0);
  }

  get view() {
    const length = this.sound.seconds / this.scale;
    return [(this.scroller.scrollLeft / this.scroller.clientWidth) * length, length];
  }

  timeAt(event) {
    const [from, length] = this.view;
    return from + (event.offsetX / this.canvas.clientWidth) * length;
  }

  zoom(factor) {
    this.scale = Math.max(1, Math.min(this.scale * factor, this.sound.seconds / 2));
    this.paint();
    this.centre();
  }

  centre() {
    this.scroller.scrollLeft = ((this.time / this.sound.seconds) * this.scale - 0.5) * this.scroller.clientWidth;
  }

  seek(time) {
    this.move(Math.max(0, Math.min(time, this.sound.seconds)));
    this.player.currentTime = this.time;
  }

  move(time) {
    const [from, length] = this.view;
    this.time = time;
    if (time < from || time > from + length) this.centre();
    this.canvas.setAttribute("aria-valuenow", time.toFixed(1));
    this.canvas.setAttribute("aria-valuetext", clock(time));
    this.paint();
  }

  press(event) {
    const step = event.shiftKey ? 1 : 0.1;
    const steps = { ArrowLeft: -step, ArrowRight: step, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
    if (event.key in steps) this.seek(this.time + steps[event.key]);
    else if (event.key === " ") this.player.paused ? this.player.play() : this.player.pause();
    else if (event.key === "Escape") this.finish(false);
    else if (event.key === "Enter" && this.mark !== null) this.finish(true);
    else if (event.key === "Enter") this.onMark((this.mark = this.time));
    else return;
    event.preventDefault();
  }

  finish(keep) {
    const { mark, time } = this;
    this.mark = null;
    if (keep && mark !== null && mark !== time) this.onSelect(Math.min(mark, time), Math.max(mark, time));
    this.paint();
  }

  paint() {
    if (!this.sound) return;
    const { canvas, mark, time } = this;
    canvas.parentElement.style.width = `${100 * this.scale}%`;
    canvas.style.width = `${this.scroller.clientWidth}px`;
    const [from, length] = this.view;
    const shade = draw(canvas, this.sound, this.spans, from, from + length);
    if (mark !== null) shade(Math.min(mark, time), Math.max(mark, time), "#e0352b40");
    shade(time, time, "#1c2430");
  }
}
