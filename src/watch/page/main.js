/* Fills in the page, from the feed that a report holds or from the coordinator's.
 *
 * Updates change elements in place, so that focus, scrolling and open details outlast them. */

const RETRY_MS = 5000;
const PATIENCE_MS = 15_000;
const NO_ANSWER =
  "The coordinator is not answering, so this view may be out of date. " +
  "If the job has ended, `millrace report DIR` shows how.";

/** The button under a list that shows only its first items. */
class ShowMore {
  /** `list` takes the focus when nothing more is left to show. */
  constructor(section, list, shown, redraw) {
    this.shown = shown;
    this.button = add(section, "button", { type: "button", class: "more", hidden: "" });
    this.button.addEventListener("click", () => {
      this.shown += clamp(this.shown, 50, 1000);
      redraw();
      if (this.button.hidden) list.focus({ preventScroll: true });
    });
  }

  /** @template T @param {T[]} items @returns {T[]} Those to show. */
  take(items) {
    this.button.hidden = items.length <= this.shown;
    setText(this.button, `Show more (${countText(Math.max(0, items.length - this.shown))} left)`);
    return items.slice(0, this.shown);
  }
}

/** @template T */
class Table {
  /** @type {T[]} */ items = [];

  /**
   * @param {string} id  Of the section that the table fills.
   * @param {number} shown  Rows, at first.
   * @param {[title: string, kind: string, cell: (item: T) => string][]} columns
   */
  constructor(id, shown, columns) {
    const section = byId(id);
    const label = section.querySelector("h2").textContent;
    this.columns = columns;
    this.scroller = add(section, "div", { class: "scroller" });
    const table = add(this.scroller, "table", { "aria-label": label, tabindex: -1 });
    const head = add(add(table, "thead"), "tr");
    for (const [title, kind] of columns) add(head, "th", { class: kind, scope: "col" }, title);
    this.body = add(table, "tbody");
    this.empty = add(section, "p", { class: "note" }, "None.");
    this.more = new ShowMore(section, table, shown, () => this.show(this.items));
  }

  /** @param {T[]} items */
  show(items) {
    this.items = items;
    this.scroller.hidden = items.length === 0;
    this.empty.hidden = items.length > 0;
    const shown = this.more.take(items);
    const rows = [...this.body.rows];
    for (const row of rows.slice(shown.length)) row.remove();
    shown.forEach((item, i) => {
      const row = rows[i] ?? add(this.body, "tr");
      this.columns.forEach(([, kind, textOf], j) => {
        const cell = row.cells[j] ?? add(row, "td", { class: kind });
        setText(cell, textOf(item));
        if (kind === "condition") cell.dataset.state = cell.textContent;
      });
    });
  }
}

/** @param {Attempt} attempt @returns {string} Why it failed, without the standard error. */
function causeOf({ outcome, message, stderr }) {
  if (message) return stderr ? message.replace(/\n {2}\|.*/g, "") : message;
  return outcome === "lost" ? "Its worker was lost." : `It ${outcome}.`;
}

/** The failed and lost attempts, oldest first, so that the list only grows. */
class FailureList {
  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.list = byId("failure-list");
    this.more = new ShowMore(byId("failures"), this.list, 10, () => this.update());
  }

  update() {
    const failures = this.job.failures;
    setText(byId("failure-totals"), failures.length ? plural(failures.length, "attempt") : "None.");
    const last = this.job.status.state === "running" && this.job.unmendedFailure;
    showText("last-failure", last && this.#describe(last));
    for (const attempt of this.more.take(failures).slice(this.list.childElementCount)) {
      this.#add(attempt);
    }
  }

  /** @param {Attempt} attempt */
  #describe(attempt) {
    const why = lastLine(attempt.stderr) || causeOf(attempt).split("\n")[0];
    const what = `${capitalized(taskText(this.job, attempt))} ${attempt.outcome}`;
    return joinFacts([what, inputText(attempt), why]);
  }

  /** @param {Attempt} attempt  The first with any standard error starts open. */
  #add(attempt) {
    const { outcome, stderr, lane, end } = attempt;
    const details = add(this.list, "details");
    const summary = add(details, "summary");
    add(summary, "b", { "data-outcome": outcome }, `${taskText(this.job, attempt)} ${outcome}`);
    const where = `worker ${lane.worker.number} at ${durationText(end)}`;
    summary.append(" ");
    add(summary, "span", {}, joinFacts([where, inputText(attempt)]));
    add(details, "p", {}, causeOf(attempt));
    if (!stderr) return;
    add(summary, "code", {}, lastLine(stderr));
    details.open = !this.list.querySelector("pre");
    add(details, "pre", { tabindex: 0, role: "group", "aria-label": "Standard error" }, stderr);
  }
}

/** The partition sizes and hot keys of one round: the chosen one, or the latest that has any. */
class PartitionView {
  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.chart = new PartitionChart(byId("partitions"));
    this.choice = byId("round");
    add(this.choice, "option", { value: "" }, "Latest round");
    this.choice.addEventListener("change", () => this.update());
    this.hotKeys = new Table("hot-keys", 5, [
      ["Key", "code", ({ key }) => key],
      ["Partition", "number", ({ partition }) => String(partition)],
      ["Records", "number", (hot) => (hot.isExact ? "" : "about ") + countText(hot.records)],
    ]);
  }

  update() {
    const rounds = this.job.rounds.filter((round) => round.reduces > 0);
    for (const { number, name } of rounds.slice(this.choice.length - 1)) {
      add(this.choice, "option", { value: number }, `Round ${number}: ${name}`);
    }
    this.choice.hidden = rounds.length < 2;
    const round =
      rounds.find(({ number }) => String(number) === this.choice.value) ??
      rounds.findLast((each) => this.job.reducesOf(each).length > 0);
    byId("partition-section").hidden = byId("hot-keys").hidden = !round;
    if (!round) return;
    const sizes = Float64Array.from(round.partitions.values(), ({ bytesIn }) => bytesIn).sort();
    const known = sizes.length < round.reduces ? `${countText(sizes.length)} of ` : "";
    const totals = [
      this.job.rounds.length > 1 && `round ${round.number}`,
      known + plural(round.reduces, "partition"),
      sizes.length && `median ${sizeText(sizes[sizes.length >> 1])}`,
      sizes.length && `largest ${sizeText(sizes.at(-1))}`,
    ];
    setText(byId("partition-totals"), joinFacts(totals));
    const skew = statusOfRound(this.job, round)?.phases?.reduce.skew;
    showText("skew", skew && `Partition ${skew.partition} held the job up: ${skew.advice}.`);
    this.hotKeys.show(hotKeysOf(this.job.reducesOf(round)));
    setText(this.hotKeys.empty, round.partitions.size < round.reduces ? "None so far." : "None.");
    byId("partitions").toggleAttribute("hidden", sizes.length === 0);
    if (sizes.length > 0) this.chart.draw(round);
  }
}

/** @param {Job} job @param {Round} round @returns {any} Its entry in the status, with `phases`. */
function statusOfRound(job, round) {
  // From the end, since a resumed chain may have had rounds before this run.
  return job.roundStatuses().at(round.number - job.rounds.length - 1);
}

/** @param {string} text */
function capitalized(text) {
  return text.replace(/^./, (letter) => letter.toUpperCase());
}

/** Sets an element's text, and hides it while it has none. */
function showText(id, text) {
  setText(byId(id), text || "");
  byId(id).hidden = !text;
}

/** @param {Job} job */
function showHeader({ status, limit }) {
  const name = status.name || "millrace";
  document.title = status.name ? `${name}: ${status.state} - millrace` : name;
  setText(byId("name"), name);
  setText(byId("origin"), status.host ? `process ${status.pid} on ${status.host}` : "");
  setText(byId("state"), status.waiting_for_workers ? "waiting for a worker" : status.state);
  byId("state").dataset.state = status.state;
  const timeText = (seconds) => typeof seconds === "number" && durationText(1000 * seconds);
  const left = status.state === "running" && (timeText(status.seconds_left) || "no estimate yet");
  for (const [id, text] of [["elapsed", timeText(status.seconds)], ["time-left", left]]) {
    byId(id).parentElement.hidden = !text;
    setText(byId(id), text || "");
  }
  showText("error", status.error && shortenQuote(status.error));
  const remedy = limit?.remedy ? ` What to try: ${limit.remedy}.` : "";
  showText("limit", limit && capitalized(limit.sentence) + remedy);
}

/** @param {Job} job  Shows the latest advice for each phase of each step. */
function showAdvice(job) {
  const latest = new Map();
  for (const { step, name, phases } of job.roundStatuses()) {
    for (const [phase, { advice }] of Object.entries(phases)) {
      if (!advice) continue;
      const finding = (job.status.chain ? `step ${step}, ${name}: ` : "") + advice.finding;
      latest.set(`${step} ${phase}`, `${capitalized(finding)}.\n${capitalized(advice.remedy)}.`);
    }
  }
  showText("advice", [...latest.values()].join("\n\n"));
}

/** @param {Job} job @param {Table<any>} table  For the files, of which the status has the first. */
function showSkips(job, table) {
  const phases = job.roundStatuses().flatMap((round) => Object.values(round.phases));
  const total = (field) => phases.reduce((sum, phase) => sum + (phase[field] ?? 0), 0);
  const [files, records] = [total("skipped_files"), total("skipped")];
  const listed = phases.flatMap((phase) => phase.bad_files ?? []);
  const names = listed.length ? ` (${inputText({ input: listed[0].file, files })})` : "";
  const skips = [
    files && plural(files, "bad file") + names,
    records && plural(records, "bad record"),
  ];
  const words = skips.filter(Boolean).join(" and ");
  showText("skipped", words && `The result lacks some input: skipped ${words}.`);
  byId("bad-files").hidden = listed.length === 0;
  table.show(listed);
}

/** @param {HTMLElement} element @param {any} phase @param {number} share */
function showBar(element, { done, tasks }, share, unit = "task") {
  element.querySelector("progress").value = share;
  setText(element.querySelector(".tasks"), `${countText(done)} of ${plural(tasks, unit)}`);
  setText(element.querySelector(".percent"), `${Math.floor(100 * share)}%`);
}

/** @param {HTMLElement} element @param {any} preparing  As in the status. */
function showPreparation(element, preparing) {
  element.hidden = !preparing;
  if (!preparing) return;
  setText(element.querySelector("b"), capitalized(preparing.work));
  showBar(element, preparing, preparing.done / preparing.tasks);
}

/** @param {HTMLElement} element @param {any} phase  One of `status.phases`. */
function showPhase(element, phase) {
  const { tasks, done, bytes_expected: expected, bytes_done: read } = phase;
  const share = done === tasks ? 1 : Math.min(0.99, expected ? read / expected : done / tasks);
  const facts = [
    `${sizeText(phase.running ? read : phase.bytes_in)} in`,
    `${sizeText(phase.bytes_out)} out`,
    phase.running && `${countText(phase.running)} running`,
    phase.failed && `${countText(phase.failed)} failed or lost`,
    phase.redone && `${countText(phase.redone)} redone`,
    phase.resumed && `${countText(phase.resumed)} resumed`,
    phase.backups && plural(phase.backups, "backup"),
    phase.skipped_files && `${plural(phase.skipped_files, "bad file")} skipped`,
    phase.skipped && `${plural(phase.skipped, "bad record")} skipped`,
  ];
  showBar(element, phase, share);
  setText(element.querySelector(".facts"), joinFacts(facts));
}

/** @param {Job} job */
function showProgress({ status: { phases, chain, preparing } }) {
  showText("step", chain && `step ${chain.step} of ${chain.steps}: ${chain.name}`);
  byId("chain").hidden = !chain;
  if (chain) {
    const done = chain.share_done === 1 ? chain.steps : chain.step - 1;
    showBar(byId("chain"), { done, tasks: chain.steps }, chain.share_done, "step");
  }
  showPreparation(byId("preparation"), preparing);
  byId("map").hidden = Boolean(preparing);
  showPhase(byId("map"), phases.map);
  showPhase(byId("reduce"), phases.reduce);
  byId("reduce").hidden = phases.reduce.tasks === 0;
}

/** @param {Job} job */
function showAttemptTotals({ attempts, running }) {
  let [retries, backups, failed, lost] = [0, 0, 0, 0];
  for (const { retry, backup, outcome } of attempts.concat(running)) {
    if (backup) backups++;
    else if (retry) retries++;
    if (outcome === "lost") lost++;
    else if (FAILURES.includes(outcome)) failed++;
  }
  const totals = [
    `${countText(attempts.length + running.length)} in all`,
    failed && `${countText(failed)} failed`,
    lost && `${countText(lost)} lost`,
    retries && plural(retries, "retry", "retries"),
    backups && plural(backups, "backup"),
  ];
  setText(byId("attempt-totals"), joinFacts(totals));
}

/** @param {WorkerProcess[]} workers  Left in order if there is room for all. */
function troubledFirst(workers, room) {
  const trouble = ({ state, failed }) =>
    state === "lost" || state === "set aside" ? 2 : Math.min(failed, 1);
  return workers.length > room ? workers.sort((a, b) => trouble(b) - trouble(a)) : workers;
}

class Page {
  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.rates = new RateChart(byId("rates"));
    this.timeline = new Timeline(job);
    this.partitions = new PartitionView(job);
    this.failures = new FailureList(job);
    this.workers = new Table("workers", 10, [
      ["Worker", "", ({ number }) => String(number)],
      ["State", "condition", ({ state }) => state],
      ["Process", "name", ({ pid, host }) => (pid ? `${pid} on ${host}` : "")],
      ["Slots", "number", ({ lanes }) => countText(lanes.length)],
      ["Done", "number", ({ done }) => countText(done)],
      ["Failed", "number", ({ failed }) => countText(failed)],
    ]);
    this.counters = new Table("counters", 10, [
      ["Name", "code", ([name]) => name],
      ["Total", "number", ([, total]) => countText(total)],
    ]);
    this.badFiles = new Table("bad-files", 5, [
      ["File", "name", ({ file }) => file],
      ["Reason", "name", ({ reason }) => reason],
    ]);
    const endOf = (round) => job.rounds[round.number]?.start ?? job.endMs;
    this.rounds = new Table("rounds", 10, [
      ["Round", "", ({ number }) => String(number)],
      ["Step", "", ({ step }) => String(step)],
      ["Name", "name", ({ name }) => name],
      ["Maps", "number", ({ maps }) => countText(maps)],
      ["Reduces", "number", ({ reduces }) => countText(reduces)],
      ["Time", "number", (round) => durationText(endOf(round) - round.start)],
    ]);
    // Unlike the window, the header also changes its width when a scroll bar appears.
    const resizes = new ResizeObserver(() => requestAnimationFrame(() => this.update()));
    resizes.observe(document.querySelector("header"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.update());
  }

  update() {
    const job = this.job;
    showHeader(job);
    // A chain may be planning its next round, and then the view of the last one stays.
    if (!job.status.phases) return;
    byId("job").hidden = false;
    showProgress(job);
    showAdvice(job);
    showSkips(job, this.badFiles);
    showAttemptTotals(job);
    this.failures.update();
    this.workers.show(troubledFirst([...job.workers.values()], this.workers.more.shown));
    this.counters.show(job.counters());
    this.rounds.show(job.rounds);
    byId("rounds").hidden = !job.status.chain;
    const rates = job.rates(150);
    for (const { name, total } of rates.series) setText(byId(`${name}-total`), sizeText(total));
    this.rates.draw(job, rates);
    this.timeline.update();
    this.partitions.update();
  }
}

/** @param {string} query @returns {Promise<?Feed>} Null if the coordinator does not answer. */
async function fetchFeed(query) {
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const reply = await fetch(`feed?${query}`, { cache: "no-store", signal });
    return reply.ok ? parseFeed(await reply.text()) : null;
  } catch {
    return null;
  }
}

/** @param {Page} page  Kept up to date until its job has ended. The server sets the pace. */
async function follow(page) {
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  for (let query = "from=0"; ; ) {
    const feed = await fetchFeed(query);
    showText("notice", !feed && NO_ANSWER);
    if (!feed) {
      page.update();
      await pause(RETRY_MS);
      continue;
    }
    page.job.absorb(feed);
    query = `from=${feed.next}${feed.more ? "" : "&wait"}`;
    if (feed.more) continue;
    page.update();
    if (page.job.hasEnded) return;
  }
}

/** @param {Page} page @param {Feed} feed */
function showReport(page, feed) {
  page.job.absorb(feed);
  page.update();
  const isUnderWay = ["planning", "running"].includes(feed.status.state);
  showText("notice", isUnderWay && "The job was still under way when this report was written.");
}

if (byId("feed")) showReport(new Page(new Job()), parseFeed(byId("feed").textContent));
else follow(new Page(new Job()));
