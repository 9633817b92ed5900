/* The job as its feed tells it, and the wording of numbers. Nothing here touches the document.
 *
 * The page's four scripts are joined into one: model, charts, timeline, main. */
"use strict";

/**
 * @typedef {object} Attempt  Times are milliseconds since the run began.
 * @property {"map"|"reduce"} phase
 * @property {number} task
 * @property {"running"|"done"|"failed"|"timed out"|"lost"|"cancelled"} outcome
 * @property {number} start
 * @property {number} end
 * @property {boolean} retry
 * @property {boolean} backup
 * @property {number} bytesIn
 * @property {number} bytesOut
 * @property {number} recordsIn
 * @property {string} input  The name of a map's first file.
 * @property {number} files
 * @property {string} message
 * @property {string} stderr
 * @property {{key?: string, records?: number}[]} hotKeys
 * @property {Round} round
 * @property {Lane} lane
 *
 * @typedef {object} Lane  One slot of a worker.
 * @property {WorkerProcess} worker
 * @property {number} slot
 * @property {Attempt[]} attempts  In order of time, so the running ones are last.
 *
 * @typedef {object} WorkerProcess  It may have a new id in each round, but keeps its number.
 * @property {number} number
 * @property {string} host
 * @property {number} pid
 * @property {string} state
 * @property {Lane[]} lanes
 * @property {number} done
 * @property {number} failed
 * @property {number} lost
 *
 * @typedef {object} Round  One run of one step.
 * @property {number} number  From 1.
 * @property {number} step
 * @property {string} name
 * @property {number} start
 * @property {number} maps
 * @property {number} reduces
 * @property {Map<number, WorkerProcess>} workers  By id.
 * @property {Map<number, Attempt>} partitions  The finished reduces, by task.
 * @property {Attempt[]} cutShort  The attempts at reduces that ended unfinished.
 *
 * @typedef {object} Rates  Bytes a second, in bins of `binMs`. The last bin ends with the job.
 * @property {number} binMs
 * @property {{name: string, values: Float64Array, total: number}[]} series
 *
 * @typedef {object} Feed  Its events leave out fields that are zero, false or empty.
 * @property {any[]} events
 * @property {number} next
 * @property {boolean} more
 * @property {any} status  As `millrace status --json` prints it.
 * @property {?{cause: string, sentence: string, remedy: string}} limit
 */

const FINAL_STATES = ["done", "failed", "stopped"];
const FAILURES = ["failed", "timed out", "lost"];
const NO_KEYS = [];

class Job {
  /** @type {any} */ status = { state: "loading" };
  /** @type {Feed["limit"]} */ limit = null;
  /** @type {Round[]} */ rounds = [];
  /** @type {Map<string, WorkerProcess>} By process and host. */ workers = new Map();
  /** @type {Attempt[]} Those that have ended. */ attempts = [];
  /** @type {Attempt[]} */ running = [];
  /** @type {Attempt[]} */ failures = [];
  /** @type {?Attempt} The latest failure, until its task is done. */ unmendedFailure = null;
  /** The latest time that anything is known of. */ endMs = 1;
  /** @type {Set<number>} */ #workerNumbers = new Set();

  /** @param {Feed} feed  The next reply. */
  absorb(feed) {
    for (const attempt of this.running) {
      const attempts = attempt.lane.attempts;
      attempts.splice(attempts.lastIndexOf(attempt), 1);
    }
    this.running = [];
    for (const event of feed.events) {
      if (event.type === "round") this.#addRound(event);
      else if (event.type === "reduces") this.#round.reduces = event.reduces;
      else if (event.type === "worker") this.#addWorker(event);
      else if (event.type === "attempt") this.#addEnded(this.#place(event));
    }
    this.status = feed.status;
    this.limit = feed.limit;
    this.endMs = Math.max(this.endMs, 1000 * (this.status.seconds ?? 0));
    // Until the last event is in, the status may be that of a round still to come.
    if (feed.more || !this.status.phases) return;
    for (const worker of this.workers.values()) worker.state = worker.lost ? "lost" : "left";
    for (const entry of this.status.workers) this.#addWorker(entry).state = entry.state;
    this.running = (this.status.running ?? []).map((event) => this.#place(event));
  }

  get hasEnded() {
    return FINAL_STATES.includes(this.status.state);
  }

  /** @returns {Rates} Each attempt's bytes, spread evenly over its time. */
  rates(mostBins) {
    const binMs = timeStep(this.endMs / mostBins);
    const [input, shuffle, output] = [0, 1, 2].map(() => new Spread(binMs, this.endMs));
    for (const attempts of [this.attempts, leadersOf(this.running)]) {
      for (const { outcome, phase, start, end, bytesIn, bytesOut, round } of attempts) {
        if (outcome !== "done" && outcome !== "running") continue;
        (phase === "map" ? input : shuffle).add(start, end, bytesIn);
        if (phase === "reduce" || round.reduces === 0) output.add(start, end, bytesOut);
      }
    }
    const series = Object.entries({ input, shuffle, output }).map(([name, spread]) => {
      return { name, values: spread.perSecond(), total: spread.total };
    });
    return { binMs, series };
  }

  /** @param {Round} round @returns {Attempt[]} The best attempt at each reduce that has had one. */
  reducesOf(round) {
    const unfinished = [...this.running, ...round.cutShort].filter(
      (each) => each.round === round && each.phase === "reduce" && !round.partitions.has(each.task),
    );
    return [...round.partitions.values(), ...leadersOf(unfinished)];
  }

  /** @returns {[string, number|bigint][]} By name. A chain's are totals over its rounds. */
  counters() {
    return Object.entries(this.status.counters).sort(([a], [b]) => (a < b ? -1 : 1));
  }

  /** @returns {{step: number, name: string, phases: any}[]} Every round in the status. */
  roundStatuses() {
    const { chain, phases } = this.status;
    const current = { step: chain?.step ?? 1, name: chain?.name, phases };
    return [...(chain?.earlier_rounds ?? []), current];
  }

  get #round() {
    if (this.rounds.length === 0) this.#addRound({});
    return this.rounds.at(-1);
  }

  #addRound({ step = 1, name = "", start = 0, maps = 0, reduces = 0 }) {
    const number = this.rounds.length + 1;
    const empty = { workers: new Map(), partitions: new Map(), cutShort: [] };
    this.rounds.push({ number, step, name, start, maps, reduces, ...empty });
  }

  /** @returns {WorkerProcess} */
  #addWorker({ id = 0, host = "", pid = 0, slots = 1 }) {
    const key = pid ? `${pid} ${host}` : `id ${id}`;
    let worker = this.workers.get(key);
    if (!worker) {
      let number = Math.max(id, 1);
      while (this.#workerNumbers.has(number)) number++;
      this.#workerNumbers.add(number);
      worker = { number, host, pid, state: "active", lanes: [], done: 0, failed: 0, lost: 0 };
      this.workers.set(key, worker);
    }
    laneOf(worker, Math.max(slots, 1) - 1);
    this.#round.workers.set(id, worker);
    return worker;
  }

  /** @returns {Attempt} The attempt that `event` describes, which is now in its lane. */
  #place(event) {
    const round = this.#round;
    const worker = round.workers.get(event.worker ?? 0) ?? this.#addWorker({ id: event.worker });
    const start = event.start ?? 0;
    const attempt = {
      phase: event.phase,
      task: event.task ?? 0,
      outcome: event.outcome,
      start,
      end: Math.max(event.end ?? 0, start),
      retry: event.retry ?? false,
      backup: event.backup ?? false,
      bytesIn: event.bytes_in ?? 0,
      bytesOut: event.bytes_out ?? 0,
      recordsIn: event.records_in ?? 0,
      input: event.input ?? "",
      files: event.files ?? 0,
      message: event.message ?? "",
      stderr: event.stderr ?? "",
      hotKeys: event.hot_keys ?? NO_KEYS,
      round,
      lane: laneOf(worker, event.slot ?? 0),
    };
    const attempts = attempt.lane.attempts;
    attempts.splice(attempts.findLastIndex((other) => other.start <= start) + 1, 0, attempt);
    this.endMs = Math.max(this.endMs, attempt.end);
    return attempt;
  }

  /** @param {Attempt} attempt */
  #addEnded(attempt) {
    const worker = attempt.lane.worker;
    this.attempts.push(attempt);
    if (attempt.phase === "reduce" && attempt.outcome !== "done") {
      attempt.round.cutShort.push(attempt);
    }
    if (attempt.outcome === "done") {
      worker.done++;
      const failure = this.unmendedFailure;
      if (failure?.phase === attempt.phase && failure.task === attempt.task) {
        this.unmendedFailure = null;
      }
      if (attempt.phase === "reduce") attempt.round.partitions.set(attempt.task, attempt);
    } else if (FAILURES.includes(attempt.outcome)) {
      worker[attempt.outcome === "lost" ? "lost" : "failed"]++;
      this.failures.push(attempt);
      this.unmendedFailure = attempt;
    }
  }
}

/** Adds amounts to bins of time, at a cost that does not depend on how many bins each covers. */
class Spread {
  total = 0;

  constructor(binMs, endMs) {
    this.binMs = binMs;
    this.endMs = endMs;
    this.count = Math.max(1, Math.round(endMs / binMs));
    this.amounts = new Float64Array(this.count); // From spans that start or end in the bin.
    this.changes = new Float64Array(this.count); // In the rate of the spans that cover it.
  }

  add(start, end, amount) {
    const binAt = (ms) => Math.min(this.count - 1, Math.floor(ms / this.binMs));
    const first = binAt(start);
    const last = binAt(end);
    this.total += amount;
    if (first === last) {
      this.amounts[first] += amount;
      return;
    }
    const perMs = amount / (end - start);
    this.amounts[first] += perMs * ((first + 1) * this.binMs - start);
    this.amounts[last] += perMs * (end - last * this.binMs);
    this.changes[first + 1] += perMs;
    this.changes[last] -= perMs;
  }

  /** @returns {Float64Array} */
  perSecond() {
    let covering = 0;
    return this.amounts.map((amount, bin) => {
      const widthMs = bin === this.count - 1 ? this.endMs - bin * this.binMs : this.binMs;
      covering += this.changes[bin];
      return Math.max(0, 1000 * (covering + amount / widthMs));
    });
  }
}

/** @param {WorkerProcess} worker @param {number} slot @returns {Lane} */
function laneOf(worker, slot) {
  const lanes = worker.lanes;
  while (lanes.length <= slot) lanes.push({ worker, slot: lanes.length, attempts: [] });
  return lanes[slot];
}

/** @param {string} text @returns {Feed} With a bigint for a counter that a double would round. */
function parseFeed(text) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  const feed = JSON.parse(text);
  if (!Object.values(feed.status.counters ?? {}).some(isRounded)) return feed;
  const exact = (_key, value, context) =>
    isRounded(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;
  return { ...feed, status: JSON.parse(text, exact).status };
}

/** @param {Attempt[]} attempts @returns {Attempt[]} For each task, the furthest on. */
function leadersOf(attempts) {
  const leaders = new Map();
  for (const attempt of attempts) {
    const task = `${attempt.phase} ${attempt.task}`;
    if (attempt.bytesIn > (leaders.get(task)?.bytesIn ?? -1)) leaders.set(task, attempt);
  }
  return [...leaders.values()];
}

/**
 * @param {Attempt[]} reduces  Of one round. Those that have not finished know only an estimate.
 * @returns {{key: string, records: number, partition: number, isExact: boolean}[]}
 */
function hotKeysOf(reduces) {
  const keys = [];
  for (const { task: partition, outcome, hotKeys } of reduces) {
    const isExact = outcome === "done";
    for (const { key = "", records = 0 } of hotKeys) {
      keys.push({ key, records, partition, isExact });
    }
  }
  return keys.sort((a, b) => b.records - a.records || a.partition - b.partition);
}

/** @param {number} least @returns {number} The next of 1, 2, 5, 10, 20 and so on. */
function decimalStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

/** @param {number} leastMs @returns {number} The next round length of time. */
function timeStep(leastMs) {
  if (leastMs <= 10_000) return decimalStep(leastMs);
  const seconds = [15, 30, 60, 120, 300, 600, 900, 1800].find((step) => 1000 * step >= leastMs);
  return seconds ? 1000 * seconds : 3_600_000 * decimalStep(leastMs / 3_600_000);
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** @param {number|bigint} count */
function countText(count) {
  return COUNT_FORMAT.format(count);
}

/** @param {number} count @param {string} one */
function plural(count, one, many = `${one}s`) {
  return `${countText(count)} ${count === 1 ? one : many}`;
}

/** @param {number} bytes @returns {number} The index in SIZE_UNITS that suits them. */
function sizeUnit(bytes) {
  return clamp(Math.floor(Math.log2(bytes) / 10), 0, SIZE_UNITS.length - 1);
}

/** @param {number} bytes */
function sizeText(bytes) {
  const unit = sizeUnit(bytes);
  return `${(bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${SIZE_UNITS[unit]}`;
}

/** @param {number} ms */
function durationText(ms) {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A time on an axis, exact to the millisecond: "1.25 s", "2:30" or "1:00:00". */
function instantText(ms) {
  if (ms < 60_000) return `${Math.round(ms) / 1000} s`;
  const [whole, fraction] = new Date(ms).toISOString().slice(14, 23).split(".");
  const hours = Math.floor(ms / 3_600_000);
  const clock = hours ? `${hours}:${whole}` : whole.replace(/^0/, "");
  return clock + `.${fraction}`.replace(/\.?0*$/, "");
}

/** @param {Attempt} attempt @returns {string} What a map read, or nothing. */
function inputText({ input, files }) {
  if (files > 1 && !input) return plural(files, "file");
  return files > 1 ? `${input} and ${plural(files - 1, "more file")}` : input;
}

/** @param {string} text @returns {string} Its last line that is not blank, or the start of that. */
function lastLine(text) {
  const line = text.trimEnd().split("\n").at(-1).trim();
  return line.length > 300 ? `${line.slice(0, 300)}\u2026` : line;
}

/** @param {string} message @returns {string} With only the end of the standard error it quotes. */
function shortenQuote(message) {
  return message.replace(/(?:\n {2}\|.*){2,}((?:\n {2}\|.*){8})/, "\n  | \u2026$1");
}

/** @param {any[]} parts @returns {string} Those that are not false, zero or empty, in a row. */
function joinFacts(parts) {
  return parts.filter(Boolean).join(" \u00b7 ");
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
