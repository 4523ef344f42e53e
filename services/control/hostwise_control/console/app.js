// Whatever the API returns may come from the web, so it reaches the page only as textContent or a plain attribute.

const POLL = 1; // seconds, like all times here
const PATIENCE = 5;
const SMOOTHING = 5;
const HISTORY = 600;
const RATE_WINDOW = 60;
const GONE_AFTER = 15;
const SHOWN_JOBS = 20;
const SERVICES = ["control", "status", "frontier", "fetcher", "parser", "archiver"];
const USUAL_WAITS = ["a reply", "its delay", "Crawl-delay"];
const ANSWER_TONES = { fetched: "good", redirected: "good", waiting: "warn", failed: "bad" };

const $ = (id) => document.getElementById(id);
const sum = (items, pick = (item) => item) => items.reduce((total, item) => total + pick(item), 0);

// Wording

const count = (number) => number.toLocaleString("en");
const rate = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });
const brief = (number) =>
  number < 1e6 ? count(number) : number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const words = (code) => code.replaceAll("_", " ");

function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${rate(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function duration(seconds) {
  const [unit, name] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.floor(Math.max(seconds, 0) / unit)} ${name}`;
}

// The page

/** A value is a text or [text, tone]. No text hides the element. */
function show(element, value) {
  const [text, tone] = Array.isArray(value) ? value : [value];
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text && element.tagName !== "TD";
  if (!Array.isArray(value)) return;
  for (const each of ["good", "warn", "bad", "quiet"]) element.classList.toggle(each, each === tone);
}

const field = (parent, name) => parent.querySelector(`[data-field=${name}]`);

function fill(parent, values) {
  for (const [name, value] of Object.entries(values)) show(field(parent, name), value);
}

/** An item keeps its row from one refresh to the next, and with it the focus and any selected text. */
function list(id, items, keyOf, draw) {
  const parent = $(id);
  const wanted = new Map(items.map((item, index) => [JSON.stringify(keyOf(item, index)), item]));
  for (const row of [...parent.children]) if (!wanted.has(row.dataset.key)) row.remove();
  const rows = new Map([...parent.children].map((row) => [row.dataset.key, row]));
  [...wanted].forEach(([key, item], index) => {
    const row = rows.get(key) ?? $(`${id}-row`).content.firstElementChild.cloneNode(true);
    row.dataset.key = key;
    draw(row, item);
    if (parent.children[index] !== row) parent.insertBefore(row, parent.children[index] ?? null);
  });
}

// The API

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  // A header holds bytes, and the server expects those of UTF-8.
  const headers = token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
  const reply = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("no reply");
  });
  if (reply.ok) return reply.json();
  const { error } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `HTTP ${reply.status}`), { status: reply.status });
}

// Throughput

const samples = []; // running totals since the page was opened
let lastTotals = new Map();

function totalsOf({ counts: { statuses, totals, set_aside, pending } }) {
  return {
    replies: totals.replies ?? 0,
    bytes: totals.bytes ?? 0,
    fetched: (statuses.FETCHED ?? 0) + (statuses.REDIRECTION ?? 0),
    errors: statuses.ERROR ?? 0,
    aside: sum(Object.values(set_aside)),
    pending,
  };
}

/** Adds up each job's growth, so that deleting a job does not show as a fall. */
function addSample(at, totals) {
  const last = samples.at(-1);
  const sample = { at, rates: {} };
  const earlier = samples.findLast((each) => each.at <= at - SMOOTHING) ?? samples[0];
  for (const name of ["replies", "bytes", "errors"]) {
    const growth = ([job, now]) => Math.max(now[name] - (lastTotals.get(job)?.[name] ?? 0), 0);
    sample[name] = last ? last[name] + sum([...totals], growth) : 0;
    if (earlier && at - earlier.at >= POLL) sample.rates[name] = (sample[name] - earlier[name]) / (at - earlier.at);
  }
  lastTotals = totals;
  samples.push(sample);
  while (samples[0].at < at - HISTORY) samples.shift();
  return sample;
}

function drawThroughput({ at, jobs }) {
  const totals = new Map(jobs.map((job) => [job.id, totalsOf(job)]));
  const { rates } = addSample(at, totals);
  fill($("figures"), {
    replies: "replies" in rates ? rate(rates.replies) : "–",
    bytes: "bytes" in rates ? size(rates.bytes) : "–",
    fetched: brief(sum([...totals.values()], (each) => each.fetched)),
    pending: brief(sum([...totals.values()], (each) => each.pending)),
  });
  drawChart(at, samples.filter((sample) => "replies" in sample.rates));
}

function drawChart(now, points) {
  const chart = $("chart");
  const span = Math.max(now - (points[0]?.at ?? now), 30);
  const peak = Math.max(0, ...points.flatMap(({ rates }) => [rates.replies, rates.errors]));
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  const top = magnitude * [1, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= peak);
  const x = (point) => (1000 * (1 - (now - point.at) / span)).toFixed(1);
  const line = (name) => points.map((point) => `${x(point)} ${(100 * (1 - point.rates[name] / top)).toFixed(1)}`);
  const draw = (selector, corners) =>
    chart.querySelector(selector).setAttribute("d", points.length ? `M${corners().join("L")}` : "");
  draw(".line.good", () => line("replies"));
  draw(".line.bad", () => line("errors"));
  draw(".area", () => [...line("replies"), `${x(points.at(-1))} 100`, `${x(points[0])} 100`]);
  fill(chart, { top: rate(top), middle: rate(top / 2), oldest: `${duration(span)} ago` });
  chart.setAttribute("aria-label", `Replies per second over the last ${duration(span)}, at most ${rate(peak)}`);
}

// Jobs

const steerable = (job) => ["OPEN", "SEALED", "IDLE"].includes(job.state) && job.reason !== "stopped";

function stateOf(job) {
  if (job.state === "FINISHED") return [`Finished${job.reason && job.reason !== "finished" ? `: ${words(job.reason)}` : ""}`, "quiet"];
  if (job.state === "DELETING") return ["Deleting", "quiet"];
  if (!steerable(job)) return job.reason === "stopped" ? ["Stopping", "warn"] : ["Finishing", "good"];
  if (job.paused) return ["Paused", "warn"];
  return job.state === "IDLE" ? ["Idle", "quiet"] : ["Running", "good"];
}

function drawJobs({ jobs }) {
  const ended = (job) => job.state === "FINISHED";
  const shown = jobs.toReversed().sort((a, b) => ended(a) - ended(b)).slice(0, SHOWN_JOBS);
  show($("jobs-note"), jobs.length > shown.length && `${shown.length} of ${count(jobs.length)}; “hostwise jobs” lists all`);
  list("jobs", shown, (job) => job.id, drawJob);
}

function drawJob(row, job) {
  const { fetched, errors, aside, pending, bytes } = totalsOf(job);
  const toggle = job.paused ? "Resume" : "Pause";
  fill(row, {
    id: job.id,
    state: stateOf(job),
    fetched: `${count(fetched)} fetched`,
    errors: errors && `${count(errors)} ${errors === 1 ? "error" : "errors"}`,
    aside: aside && `${count(aside)} set aside`,
    pending: pending && `${count(pending)} pending`,
    scheduled: job.counts.scheduled && `${count(job.counts.scheduled)} to recrawl`,
    totals: `${size(bytes)} in ${duration(job.elapsed)}`,
    toggle: steerable(job) && toggle,
    stop: steerable(job) && "Stop",
  });
  const [bar, parts] = [row.querySelector(".bar"), [fetched, errors, aside, pending]];
  parts.forEach((part, index) => (bar.children[index].style.flexGrow = part));
  bar.setAttribute("aria-label", `Known URLs of ${job.id} that are done`);
  bar.setAttribute("aria-valuenow", Math.floor((100 * (sum(parts) - pending)) / (sum(parts) || 1)));
  Object.assign(field(row, "toggle"), { ariaLabel: `${toggle} ${job.id}`, onclick: () => steer(job, toggle.toLowerCase()) });
  Object.assign(field(row, "stop"), { ariaLabel: `Stop ${job.id}`, onclick: () => askToStop(job) });
}

function askToStop(job) {
  const dialog = $("confirm");
  fill(dialog, { id: job.id });
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "stop" && steer(job, "stop");
  dialog.showModal();
}

async function steer(job, action) {
  try {
    await call(`jobs/${encodeURIComponent(job.id)}/${action}`, { method: "POST" });
    show($("job-refusal"), "");
  } catch (error) {
    show($("job-refusal"), `Could not ${action} ${job.id}: ${error.message}.`);
  }
  refresh();
}

// Services

let beats = new Map(); // each replica's heartbeats over RATE_WINDOW

function drawServices({ at, replicas }) {
  const keyOf = (beat) => `${beat.service} ${beat.replica}`;
  const recent = (beat) =>
    (beats.get(keyOf(beat)) ?? []).filter(
      (old) => old.at < beat.at && old.at >= beat.at - RATE_WINDOW && old.handled <= beat.handled,
    );
  beats = new Map(replicas.map((beat) => [keyOf(beat), [...recent(beat), beat]]));
  const clustered = replicas.some((beat) => SERVICES.includes(beat.service));
  const absent = SERVICES.filter((service) => clustered && !replicas.some((beat) => beat.service === service));
  const rows = [...replicas, ...absent.map((service) => ({ service }))];
  rows.sort((a, b) => SERVICES.indexOf(a.service) - SERVICES.indexOf(b.service));
  list("services", rows, keyOf, (row, beat) =>
    fill(row, { service: beat.service, replica: beat.replica, ...vitalsOf(beat, beats.get(keyOf(beat))?.[0], at) }),
  );
}

function vitalsOf(beat, first, now) {
  const unknown = { lag: "–", rate: "–", errors: ["–"] };
  if (!first) return { ...unknown, health: ["No replica", "bad"], problem: "" };
  if (now - beat.at > GONE_AFTER) {
    return { ...unknown, health: ["Gone", "bad"], problem: `last heard ${duration(now - beat.at)} ago` };
  }
  const [handled, errors] = [beat.handled - first.handled, beat.errors - first.errors];
  const share = errors / Math.max(handled, errors, 1);
  return {
    ...unknown,
    health: beat.problem ? ["Blocked", "bad"] : beat.ready ? ["Healthy", "good"] : ["Starting", "warn"],
    problem: beat.problem,
    lag: count(beat.lag),
    ...(beat.at > first.at && {
      rate: rate(handled / (beat.at - first.at)),
      errors: [`${rate(100 * share)}%`, share > 0.25 && "bad"],
    }),
  };
}

// Hosts, errors and explanations

function drawHosts({ at, queues }) {
  const byName = queues.toSorted((a, b) => a.queue.localeCompare(b.queue)); // so that rows stay where they are
  list("hosts", byName, (queue) => queue.queue, (row, queue) =>
    fill(row, {
      host: queue.queue,
      waiting: count(queue.waiting),
      active: count(queue.active),
      delay: `${queue.delay.toLocaleString("en", { maximumFractionDigits: 2 })} s`,
      cause: [queue.waiting_for, !USUAL_WAITS.includes(queue.waiting_for) && "warn"],
      left: queue.until - at >= 1 && `${duration(queue.until - at)} more`,
    }),
  );
}

function drawErrors({ at, errors }) {
  list("errors", errors, (error) => [error.at, error.url], (row, error) => {
    fill(row, { url: error.url, age: `${duration(at - error.at)} ago`, reason: error.reason, message: error.message });
    field(row, "url").onclick = () => {
      $("url").value = error.url;
      $("url").focus();
      explain();
    };
  });
}

let questions = 0;

async function explain() {
  const question = ++questions;
  const draw = (answers) => question === questions && list("answers", answers, (_, index) => index, fill);
  draw([{ state: ["looking", "quiet"], job: "", text: "" }]);
  try {
    const answers = await call(`explain?${new URLSearchParams({ url: $("url").value.trim() })}`);
    if (!answers.length) throw new Error("There are no jobs yet.");
    draw(
      answers.slice(0, SHOWN_JOBS).map(({ state, job, text }) => ({
        state: [words(state), ANSWER_TONES[state] ?? "quiet"],
        job: `in ${job}`,
        text,
      })),
    );
  } catch (error) {
    draw([{ state: ["no answer", "bad"], job: "", text: error.message }]);
  }
}

// Polling

let refreshes = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  const turn = ++refreshes;
  const reply = await call("overview", { signal: AbortSignal.timeout(1000 * PATIENCE) }).catch((error) => error);
  if (turn !== refreshes) return;
  const [failed, locked] = [reply instanceof Error, reply.status === 401];
  if (!locked) timer = setTimeout(refresh, 1000 * POLL);
  show($("connection"), locked ? ["Signed out", "quiet"] : failed ? ["Offline", "bad"] : ["Live", "good"]);
  show($("silence"), failed && !locked && silence(reply));
  show($("hold"), reply.hold && `Dispatch is held, ${reply.hold}.`);
  $("sign-in").hidden = !locked;
  $("board").classList.toggle("stale", failed);
  if (locked) askForToken();
  if (failed) return;
  $("board").hidden = false;
  for (const draw of [drawThroughput, drawJobs, drawServices, drawHosts, drawErrors]) draw(reply);
}

function silence(error) {
  const embedded = [...beats.values()].some(([beat]) => beat.service === "crawl");
  const since = samples.length ? ` These figures are from ${new Date(1000 * samples.at(-1).at).toLocaleTimeString()}.` : "";
  return `${embedded ? "The crawl has ended or does not answer" : "Control does not answer"} (${error.message}).${since}`;
}

function askForToken() {
  $("board").hidden = true;
  $("token-refused").hidden = !sessionStorage.getItem("token");
  sessionStorage.removeItem("token");
  $("token").focus();
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  refresh();
};
$("explain").onsubmit = (event) => {
  event.preventDefault();
  explain();
};
refresh();
