/* The rate and partition charts, and what they share with the timeline: axes and the tip.
 *
 * Whatever comes from the job enters the document as text, never as markup. */

const GUTTER = 76; // Pixels left of a plot, the same in all so that their times line up.
const RIGHT_MARGIN = 10;
const AXIS_HEIGHT = 22;

/** @param {string} id @returns {any} */
function byId(id) {
  return document.getElementById(id);
}

/** @param {Element} parent @param {string} tag @returns {any} A new last child, in HTML or SVG. */
function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

/** Leaves the same text alone, which keeps a selection in it and a screen reader quiet. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {KeyboardEvent} event @returns {boolean} Whether it is meant for the browser. */
function isShortcut(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

/** The one box of details, for whatever the pointer or the keyboard is on. */
const tip = {
  /** @type {?object} The chart that last showed it. */
  owner: null,

  /** Shows `lines` beside a point of the window. */
  show(owner, lines, x, y) {
    const box = byId("tip");
    this.owner = owner;
    setText(box, lines.join("\n"));
    box.hidden = false;
    box.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = box;
    const fitsRight = x + width + 20 < document.documentElement.clientWidth;
    const fitsBelow = y + height + 20 < innerHeight;
    box.style.left = `${scrollX + Math.max(4, fitsRight ? x + 12 : x - width - 12)}px`;
    box.style.top = `${scrollY + (fitsBelow ? y + 14 : y - height - 14)}px`;
  },

  hide(owner) {
    if (owner !== this.owner) return;
    this.owner = null;
    byId("tip").hidden = true;
  },

  /** @param {string[]} lines  For a screen reader. */
  speak(lines) {
    setText(byId("spoken"), lines.join(". "));
  },
};

/** Labels the times from `from` to `to` along a plot `width` wide, with the baseline at `y`. */
function drawTimeAxis(svg, from, to, width, y) {
  for (const ms of timeTicks(from, to, width)) {
    const x = GUTTER + (width * (ms - from)) / (to - from);
    const anchor = x > GUTTER + width - 14 ? "end" : "middle";
    add(svg, "text", { x, y, "text-anchor": anchor }, instantText(ms));
  }
}

/** @returns {number[]} Round times with room for their labels. */
function timeTicks(from, to, width) {
  const step = timeStep(((to - from) * 80) / width);
  const ticks = [];
  for (let ms = Math.ceil(from / step) * step; ms <= to; ms += step) ticks.push(ms);
  return ticks;
}

/**
 * A plot of bytes in columns, which the pointer and the arrow keys can read one by one.
 * A subclass draws, and gives `edgeOf(column)` in pixels and `describe(column)` in lines.
 */
class ColumnChart {
  columns = 0;
  /** @type {?number} */ selected = null;

  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.svg = svg;
    this.plot = add(svg, "g", { "aria-hidden": true });
    this.cursor = add(svg, "rect", { class: "cursor" });
    svg.addEventListener("pointermove", (event) => this.#point(event));
    svg.addEventListener("pointerleave", () => this.#select(null));
    svg.addEventListener("blur", () => this.#select(null));
    svg.addEventListener("keydown", (event) => this.#press(event));
  }

  /** Empties the plot and draws a scale up to `most` bytes. Returns a function from bytes to y. */
  beginPlot(most, suffix) {
    this.width = Math.max(1, this.svg.clientWidth - GUTTER - RIGHT_MARGIN);
    this.bottom = this.svg.clientHeight - AXIS_HEIGHT;
    this.plot.replaceChildren();
    const unit = sizeUnit(most / 1.5);
    const step = decimalStep(most / 4 / 1024 ** unit);
    const steps = Math.max(1, Math.ceil(most / 1024 ** unit / step));
    const yOf = (bytes) => this.bottom - ((this.bottom - 8) * bytes) / 1024 ** unit / step / steps;
    for (let i = 0; i <= steps; i++) {
      const y = Math.round(yOf(i * step * 1024 ** unit));
      const label = i ? `${i * step} ${SIZE_UNITS[unit]}${suffix}` : "0";
      add(this.plot, "path", { class: "grid", d: `M${GUTTER},${y}h${this.width}` });
      add(this.plot, "text", { x: GUTTER - 8, y: y + 4, "text-anchor": "end" }, label);
    }
    return yOf;
  }

  endPlot(columns) {
    this.columns = columns;
    this.#select(tip.owner === this ? this.selected : null);
  }

  #select(column) {
    if (column === null || this.columns === 0) {
      this.selected = null;
      this.cursor.setAttribute("width", 0);
      tip.hide(this);
      return;
    }
    this.selected = clamp(column, 0, this.columns - 1);
    const x = this.edgeOf(this.selected);
    const width = Math.max(1, this.edgeOf(this.selected + 1) - x);
    for (const [name, value] of Object.entries({ x, width, height: Math.max(0, this.bottom) })) {
      this.cursor.setAttribute(name, value);
    }
    const box = this.svg.getBoundingClientRect();
    tip.show(this, this.describe(this.selected), box.left + x + width / 2, box.top);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const x = event.clientX - this.svg.getBoundingClientRect().left;
    this.#select(x < GUTTER ? null : Math.floor((x - GUTTER) / (this.edgeOf(1) - GUTTER)));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const column = {
      ArrowLeft: (this.selected ?? this.columns) - 1,
      ArrowRight: (this.selected ?? -1) + 1,
      Home: 0,
      End: this.columns - 1,
      Escape: null,
    }[event.key];
    if (column === undefined || isShortcut(event)) return;
    event.preventDefault();
    this.#select(column);
    if (this.selected !== null) tip.speak(this.describe(this.selected));
  }
}

class RateChart extends ColumnChart {
  /** @param {Job} job @param {Rates} rates */
  draw(job, rates) {
    this.rates = rates;
    this.endMs = job.endMs;
    const most = Math.max(...rates.series.map(({ values }) => Math.max(...values)));
    const yOf = this.beginPlot(most, "/s");
    drawTimeAxis(this.plot, 0, this.endMs, this.width, this.bottom + 16);
    this.#drawRounds(job.rounds);
    for (const { name, values, total } of rates.series) {
      if (total === 0) continue;
      const { curve, area } = this.#trace(values, yOf);
      add(this.plot, "path", { class: `area ${name}`, d: area });
      add(this.plot, "path", { class: `curve ${name}`, d: curve });
    }
    this.endPlot(rates.series[0].values.length);
  }

  edgeOf(column) {
    return this.#xOf(this.#timeOf(column));
  }

  describe(column) {
    const span = `${instantText(this.#timeOf(column))} to ${instantText(this.#timeOf(column + 1))}`;
    const line = ({ name, values }) => `${name} ${sizeText(values[column])}/s`;
    return [span, ...this.rates.series.map(line)];
  }

  #timeOf(column) {
    return column < this.rates.series[0].values.length ? column * this.rates.binMs : this.endMs;
  }

  #xOf(ms) {
    return GUTTER + (this.width * ms) / this.endMs;
  }

  /** Leaves out the zeros before and after a series, where the three would hide one another. */
  #trace(values, yOf) {
    const isBusy = (value) => value > 1e-3;
    const first = Math.max(0, values.findIndex(isBusy));
    const last = Math.max(0, values.findLastIndex(isBusy));
    const [left, right] = [this.edgeOf(first), this.edgeOf(last + 1)];
    const points = [[left, yOf(first > 0 ? 0 : values[first])]];
    for (let i = first; i <= last; i++) {
      points.push([(this.edgeOf(i) + this.edgeOf(i + 1)) / 2, yOf(values[i])]);
    }
    points.push([right, yOf(last < values.length - 1 ? 0 : values[last])]);
    const curve = `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
    return { curve, area: `${curve}V${this.bottom}H${left}Z` };
  }

  /** Marks where the rounds of a chain begin, as far as there is room. */
  #drawRounds(rounds) {
    if (rounds.length < 2) return;
    rounds.forEach((round, i) => {
      const x = this.#xOf(round.start);
      const room = this.#xOf(rounds[i + 1]?.start ?? this.endMs) - x;
      if (room < 8) return;
      add(this.plot, "path", { class: "boundary", d: `M${x},8V${this.bottom}` });
      if (room > 8 + 7 * round.name.length) add(this.plot, "text", { x: x + 5, y: 21 }, round.name);
    });
  }
}

/** Where there are more partitions than fit, a bar stands for the largest of several. */
class PartitionChart extends ColumnChart {
  /** @param {Round} round */
  draw(round) {
    this.round = round;
    let most = 0;
    for (const { bytesIn } of round.partitions.values()) most = Math.max(most, bytesIn);
    const yOf = this.beginPlot(most, "");
    this.perBar = Math.ceil(round.reduces / Math.max(1, Math.floor(this.width / 3)));
    const bars = Math.ceil(round.reduces / this.perBar);
    this.pitch = this.width / bars;
    const thickness = Math.min(56, this.pitch > 6 ? this.pitch * 0.76 : this.pitch);
    let path = "";
    for (let bar = 0; bar < bars; bar++) {
      const largest = this.#largestIn(bar);
      if (!largest) continue;
      const x = this.edgeOf(bar + 0.5) - thickness / 2;
      const y = Math.min(yOf(largest.bytesIn), this.bottom - 1);
      path += `M${x},${this.bottom}V${y}h${thickness}V${this.bottom}Z`;
    }
    add(this.plot, "path", { class: "bars", d: path });
    const step = decimalStep((round.reduces * 40) / this.width);
    for (let task = 0; task < round.reduces; task += step) {
      const x = this.edgeOf((task + 0.5) / this.perBar);
      add(this.plot, "text", { x, y: this.bottom + 16, "text-anchor": "middle" }, String(task));
    }
    this.endPlot(bars);
  }

  edgeOf(bar) {
    return GUTTER + bar * this.pitch;
  }

  describe(bar) {
    const first = bar * this.perBar;
    const last = Math.min(first + this.perBar, this.round.reduces) - 1;
    const title = last > first ? `partitions ${first} to ${last}` : `partition ${first}`;
    const largest = this.#largestIn(bar);
    if (!largest) return [title, "not reduced in this run so far"];
    const { task, bytesIn, recordsIn, start, end } = largest;
    const facts = [sizeText(bytesIn), plural(recordsIn, "record"), durationText(end - start)];
    return [last > first ? `${title}: the largest is ${task}` : title, joinFacts(facts)];
  }

  /** @returns {?Attempt} */
  #largestIn(bar) {
    let largest = null;
    for (let task = bar * this.perBar; task < (bar + 1) * this.perBar; task++) {
      const attempt = this.round.partitions.get(task);
      if (attempt && (!largest || attempt.bytesIn > largest.bytesIn)) largest = attempt;
    }
    return largest;
  }
}
