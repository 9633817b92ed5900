/* The timeline of attempts, with a lane for each slot of each worker.
 *
 * The canvas is only as tall as what shows, and sticks to the top of a tall box that scrolls.
 * Drawing visits only the lanes and times in view, and at most a few shapes for each pixel. */

const TIMELINE_HEIGHT = 440; // The most that shows at once, as in the style sheet.
const SHORTEST_VIEW_MS = 10;
const COLOURS = ["map", "reduce", "bad", "lost", "text", "muted", "rule", "wash", "card"];

/** An example of each look. */
const LEGEND = {
  Map: { phase: "map", outcome: "done" },
  Reduce: { phase: "reduce", outcome: "done" },
  Running: { phase: "map", outcome: "running" },
  Failed: { outcome: "failed" },
  Lost: { outcome: "lost" },
  Cancelled: { outcome: "cancelled" },
  Retry: { phase: "map", outcome: "done", retry: true },
  Backup: { phase: "map", outcome: "done", backup: true },
};

/** Draws attempts on a canvas, in the colours that the style sheet has now. */
class Painter {
  /** Clears `canvas` and sizes it, in CSS pixels. */
  constructor(canvas, width, height) {
    const style = getComputedStyle(canvas);
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    this.colours = Object.fromEntries(COLOURS.map((c) => [c, style.getPropertyValue(`--${c}`)]));
    /** @type {CanvasRenderingContext2D} */
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `11px ${style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  fill(colour, x, y, width, height, opacity = 1) {
    this.context.fillStyle = this.colours[colour];
    this.context.globalAlpha = opacity;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  outline(colour, x, y, width, height, lineWidth = 1) {
    this.context.strokeStyle = this.colours[colour];
    this.context.lineWidth = lineWidth;
    this.context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
  }

  label(colour, text, x, y) {
    this.context.fillStyle = this.colours[colour];
    this.context.textAlign = "right";
    this.context.fillText(text, x, y, x);
  }

  /** @param {Attempt} attempt */
  bar({ outcome, phase }, x, y, width, height) {
    if (outcome === "done") return this.fill(phase, x, y, width, height, 0.8);
    const colours = { running: phase, cancelled: "muted", lost: "lost" };
    const colour = colours[outcome] ?? "bad";
    if (outcome !== "cancelled") this.fill(colour, x, y, width, height, 0.25);
    this.outline(colour, x, y, width, height);
  }

  /** @param {Attempt} attempt  Why it began goes at its left end, and a failure at its right. */
  marks({ outcome, retry, backup }, x, y, width, height) {
    const radius = clamp(height / 2 - 2, 3, 4.5);
    const inset = Math.min(radius + 3, width / 2);
    const middle = y + height / 2;
    const fails = FAILURES.includes(outcome);
    const left = fails ? Math.min(x + inset, x + width - inset - 2 * radius) : x + inset;
    if (backup) this.#shape(Painter.#DISC, "text", left, middle, radius);
    else if (retry) this.#shape(Painter.#TRIANGLE, "text", left, middle, radius);
    const right = x + width - inset;
    if (outcome === "lost") this.#shape(Painter.#DIAMOND, "lost", right, middle, radius);
    else if (fails) this.#shape(Painter.#CROSS, "bad", right, middle, radius);
  }

  static #DISC = new Path2D("M-.85,0a.85,.85 0 1 0 1.7,0a.85,.85 0 1 0 -1.7,0");
  static #TRIANGLE = new Path2D("M-.8,-1L1,0L-.8,1Z");
  static #DIAMOND = new Path2D("M0,-1.15L1.15,0L0,1.15L-1.15,0Z");
  static #CROSS = new Path2D(
    "M-1,-.65L-.65,-1L0,-.35L.65,-1L1,-.65L.35,0L1,.65L.65,1L0,.35L-.65,1L-1,.65L-.35,0Z",
  );

  #shape(path, colour, x, y, radius) {
    const context = this.context;
    context.save();
    context.translate(x, y);
    context.scale(radius, radius);
    context.lineJoin = "round";
    context.lineWidth = 2 / radius;
    context.strokeStyle = this.colours.card;
    context.fillStyle = this.colours[colour];
    context.stroke(path);
    context.fill(path);
    context.restore();
  }
}

/** @param {Attempt} attempt */
function isMarked({ retry, backup, outcome }) {
  return retry || backup || FAILURES.includes(outcome);
}

/** @param {Attempt[]} attempts @returns {number} The last to start by `ms`, or else 0. */
function indexAt(attempts, ms) {
  let [low, high] = [0, attempts.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (attempts[middle].start <= ms) low = middle;
    else high = middle;
  }
  return low;
}

/** @param {Attempt[]} attempts @returns {Attempt|undefined} */
function nearest(attempts, ms) {
  const index = indexAt(attempts, ms);
  const [before, after] = [attempts[index], attempts[index + 1]];
  return after && after.start - ms < ms - before.end ? after : before;
}

/** @param {Job} job @param {Attempt} attempt @returns {string} Such as "map 3". */
function taskText(job, { phase, task, round }) {
  return `${phase} ${task}${job.rounds.length > 1 ? ` of round ${round.number}` : ""}`;
}

/** @param {Job} job @param {Attempt} attempt @returns {string[]} */
function describeAttempt(job, attempt) {
  const { outcome, start, end, bytesIn, bytesOut, message, lane } = attempt;
  const { number, pid, host } = lane.worker;
  const reason = attempt.backup ? " (backup)" : attempt.retry ? " (retry)" : "";
  return [
    `${taskText(job, attempt)}${reason}: ${outcome}`,
    inputText(attempt),
    joinFacts([`worker ${number}, slot ${lane.slot}`, pid && `process ${pid} on ${host}`]),
    joinFacts([
      `${durationText(end - start)} from ${instantText(start)}`,
      bytesIn && `${sizeText(bytesIn)} in`,
      bytesOut && `${sizeText(bytesOut)} out`,
    ]),
    message.split("\n")[0],
  ].filter(Boolean);
}

class Timeline {
  /** @type {Lane[]} */ lanes = [];
  /** @type {?Attempt} Where the keyboard is, or the last click. */ selected = null;
  /** @type {?{from: number, to: number}} Null shows the whole job as it grows. */ zoomed = null;
  /** @type {?number} The pointer's last x in a drag. */ #dragX = null;
  /** @type {?PointerEvent} Null unless the tip follows the pointer. */ #hover = null;

  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.box = byId("timeline");
    this.canvas = this.box.querySelector("canvas");
    this.legend = Object.entries(LEGEND).map(([name, example]) => {
      const item = add(byId("timeline-legend"), "li");
      const canvas = add(item, "canvas");
      item.append(name);
      return { canvas, example };
    });
    this.box.addEventListener("scroll", () => this.#draw());
    this.box.addEventListener("keydown", (event) => this.#press(event));
    this.box.addEventListener("blur", () => tip.hide(this));
    this.canvas.addEventListener("pointerdown", (event) => this.#grab(event));
    this.canvas.addEventListener("pointermove", (event) => this.#point(event));
    this.canvas.addEventListener("lostpointercapture", () => (this.#dragX = null));
    this.canvas.addEventListener("pointerleave", () => {
      this.#hover = null;
      tip.hide(this);
    });
    byId("zoom-in").addEventListener("click", () => this.#zoom(1 / 2));
    byId("zoom-out").addEventListener("click", () => this.#zoom(2));
    byId("zoom-reset").addEventListener("click", () => this.#zoom(Infinity));
  }

  /** Follows a change in the job, the window's size or the colours. */
  update() {
    this.lanes = [...this.job.workers.values()].flatMap((worker) => worker.lanes);
    this.laneHeight = clamp(Math.floor(TIMELINE_HEIGHT / this.lanes.length), 12, 20);
    const fullHeight = Math.max(1, this.lanes.length) * this.laneHeight;
    this.height = Math.min(fullHeight, TIMELINE_HEIGHT);
    this.canvas.parentElement.style.height = `${fullHeight}px`;
    this.canvas.style.height = `${this.height}px`;
    this.width = Math.max(1, this.box.clientWidth - GUTTER - RIGHT_MARGIN);
    // Each reply describes a running attempt anew.
    if (this.selected?.outcome === "running") {
      const { lane, start } = this.selected;
      this.selected = lane.attempts[indexAt(lane.attempts, start)] ?? null;
    }
    for (const { canvas, example } of this.legend) {
      const painter = new Painter(canvas, 20, 14);
      painter.bar(example, 0, 1, 20, 12);
      painter.marks(example, 0, 1, 20, 12);
    }
    this.#draw();
  }

  get #view() {
    return this.zoomed ?? { from: 0, to: this.job.endMs };
  }

  #xOf(ms) {
    const { from, to } = this.#view;
    return GUTTER + (this.width * (ms - from)) / (to - from);
  }

  #yOf(row) {
    return row * this.laneHeight - Math.round(this.box.scrollTop);
  }

  /** @returns {[number, number, number, number]} The x, y, width and height of a bar. */
  #boxOf(attempt, row) {
    const left = Math.max(Math.round(this.#xOf(attempt.start)), GUTTER - 20);
    const width = Math.min(Math.round(this.#xOf(attempt.end)), GUTTER + this.width + 20) - left;
    const gap = this.laneHeight > 14 ? 2 : 1;
    const shown = width > 3 ? width - 1 : Math.max(width, 1);
    return [left, this.#yOf(row) + gap, shown, this.laneHeight - 2 * gap];
  }

  #draw() {
    const { from, to } = this.#view;
    const painter = new Painter(this.canvas, this.box.clientWidth, this.height);
    const first = Math.max(0, Math.floor(this.box.scrollTop / this.laneHeight));
    const end = Math.min(this.lanes.length, first + Math.ceil(this.height / this.laneHeight) + 1);
    for (let row = first; row < end; row++) this.#drawBackdrop(painter, row, row === first);
    for (const ms of timeTicks(from, to, this.width)) {
      painter.fill("rule", Math.round(this.#xOf(ms)), 0, 1, this.height);
    }
    painter.context.rect(GUTTER - 4, 0, this.width + RIGHT_MARGIN + 4, this.height);
    painter.context.clip();
    for (let row = first; row < end; row++) this.#drawAttempts(painter, row);
    if (this.selected) {
      const [x, y, width, height] = this.#selectedBox();
      painter.outline("text", x - 1, y - 1, width + 2, height + 2, 2);
    }
    byId("timeline-axis").replaceChildren();
    drawTimeAxis(byId("timeline-axis"), from, to, this.width, 16);
    for (const id of ["zoom-out", "zoom-reset"]) byId(id).ariaDisabled = String(!this.zoomed);
    if (tip.owner === this) this.#showTip();
  }

  #drawBackdrop(painter, row, isTop) {
    const { worker, slot } = this.lanes[row];
    const y = this.#yOf(row);
    if (worker.number % 2) painter.fill("wash", 0, y, GUTTER + this.width, this.laneHeight);
    if (slot > 0 && !isTop) return;
    const colour = worker.state === "lost" ? "lost" : "muted";
    painter.label(colour, `worker ${worker.number}`, GUTTER - 8, y + this.laneHeight / 2 + 0.5);
  }

  #drawAttempts(painter, row) {
    const { from, to } = this.#view;
    const attempts = this.lanes[row].attempts;
    const marked = [];
    let paintedTo = -Infinity;
    for (let i = indexAt(attempts, from - 1); i < attempts.length; i++) {
      const attempt = attempts[i];
      if (attempt.start > to) break;
      if (isMarked(attempt)) marked.push(attempt);
      const right = Math.round(this.#xOf(attempt.end));
      if (right <= paintedTo) continue;
      const box = this.#boxOf(attempt, row);
      painter.fill("card", ...box); // Bars are translucent, and the grid should not show.
      painter.bar(attempt, ...box);
      paintedTo = right;
    }
    const lastX = new Map(); // Of each kind of mark, so that a crowd of one hides no other.
    for (const attempt of marked) {
      const box = this.#boxOf(attempt, row);
      const kind = `${attempt.outcome} ${attempt.retry} ${attempt.backup}`;
      if (box[0] + box[2] - (lastX.get(kind) ?? -Infinity) < 6) continue;
      painter.marks(attempt, ...box);
      lastX.set(kind, box[0] + box[2]);
    }
  }

  #selectedBox() {
    return this.#boxOf(this.selected, this.lanes.indexOf(this.selected.lane));
  }

  #showTip() {
    const attempt = this.#hover ? this.#attemptUnder(this.#hover) : this.selected;
    if (!attempt) return tip.hide(this);
    const lines = describeAttempt(this.job, attempt);
    if (this.#hover) return tip.show(this, lines, this.#hover.clientX, this.#hover.clientY);
    const [x, y, width, height] = this.#selectedBox();
    const { left, top } = this.canvas.getBoundingClientRect();
    tip.show(this, lines, left + x + width / 2, top + clamp(y + height / 2, 0, this.height));
  }

  /** @param {PointerEvent} event @returns {?Attempt} */
  #attemptUnder(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { from, to } = this.#view;
    const x = event.clientX - left;
    const row = Math.floor((event.clientY - top + this.box.scrollTop) / this.laneHeight);
    const ms = from + ((x - GUTTER) * (to - from)) / this.width;
    const attempt = x >= GUTTER && nearest(this.lanes[row]?.attempts ?? [], ms);
    if (!attempt) return null;
    return x > this.#xOf(attempt.start) - 4 && x < this.#xOf(attempt.end) + 4 ? attempt : null;
  }

  /** @param {PointerEvent} event */
  #grab(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#dragX = event.clientX;
    this.selected = this.#attemptUnder(event);
    this.#draw();
    this.#point(event);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    if (this.#dragX !== null && this.zoomed) {
      const { from, to } = this.zoomed;
      this.#setView(from - ((event.clientX - this.#dragX) * (to - from)) / this.width, to - from);
      this.#dragX = event.clientX;
      this.#draw();
    }
    this.#hover = event;
    this.#showTip();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (isShortcut(event)) return;
    const page = Math.floor(this.height / this.laneHeight);
    const action = {
      ArrowLeft: () => this.#moveAlong(-1),
      ArrowRight: () => this.#moveAlong(1),
      Home: () => this.#moveAlong(-Infinity),
      End: () => this.#moveAlong(Infinity),
      ArrowUp: () => this.#moveAcross(-1),
      ArrowDown: () => this.#moveAcross(1),
      PageUp: () => this.#moveAcross(-page),
      PageDown: () => this.#moveAcross(page),
      n: () => this.#moveToMarked(event.shiftKey ? -1 : 1),
      "+": () => this.#zoom(1 / 2),
      "=": () => this.#zoom(1 / 2),
      "-": () => this.#zoom(2),
      0: () => this.#zoom(Infinity),
      Escape: () => this.#select(null),
    }[event.key === "N" ? "n" : event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  #moveAlong(steps) {
    const lane = this.selected?.lane ?? this.lanes.find(({ attempts }) => attempts.length > 0);
    if (!lane) return;
    const index = lane.attempts.indexOf(this.selected) + steps;
    this.#select(lane.attempts[clamp(index, 0, lane.attempts.length - 1)]);
  }

  #moveAcross(steps) {
    if (!this.selected) return this.#moveAlong(1);
    const { lane, start, end } = this.selected;
    const used = this.lanes.filter(({ attempts }) => attempts.length > 0);
    const next = used[clamp(used.indexOf(lane) + steps, 0, used.length - 1)];
    if (next !== lane) this.#select(nearest(next.attempts, (start + end) / 2));
  }

  /** Goes through the failures, retries and backups in order of time, and round again. */
  #moveToMarked(step) {
    const marked = [...this.job.attempts, ...this.job.running]
      .filter((attempt) => isMarked(attempt) || attempt === this.selected)
      .sort((a, b) => a.start - b.start);
    const index = this.selected ? marked.indexOf(this.selected) + step : Math.min(step, 0);
    if (marked.length > 0) this.#select(marked.at(index % marked.length));
  }

  /** @param {?Attempt} attempt  It is brought into view, and described. */
  #select(attempt) {
    this.selected = attempt;
    this.#hover = null;
    if (attempt) {
      const { from, to } = this.#view;
      const top = this.lanes.indexOf(attempt.lane) * this.laneHeight;
      this.box.scrollTop = clamp(this.box.scrollTop, top + this.laneHeight - this.height, top);
      if (attempt.end < from || attempt.start > to) {
        this.#setView(attempt.start - (to - from) / 2, to - from);
      }
      tip.speak(describeAttempt(this.job, attempt));
    }
    this.#draw();
    this.#showTip();
  }

  /** Multiplies the span of time in view, around the selected attempt if there is one. */
  #zoom(factor) {
    const { from, to } = this.#view;
    const { start, end } = this.selected ?? { start: from, end: to };
    const span = Math.max(SHORTEST_VIEW_MS, (to - from) * factor);
    this.#setView((start + end - span) / 2, span);
    this.#draw();
  }

  #setView(wantedFrom, span) {
    const from = clamp(wantedFrom, 0, this.job.endMs - span);
    this.zoomed = span < this.job.endMs ? { from, to: from + span } : null;
  }
}
