// What the services are doing now: hosts, errors and replicas. Times are in seconds.

import { count, duration, rate, shortTime, slowedBy } from "./format.js";
import { Card, Empty, State, Table, UrlLink, html, useRef } from "./view.js";

const GONE_AFTER = 15;
const RATE_WINDOW = 60;
const SERVICES = ["control", "status", "frontier", "fetcher", "parser", "archiver"];

export function Hosts({ overview: { at, queues } }) {
  const rows = queues.toSorted((a, b) => a.queue.localeCompare(b.queue)); // so that rows stay where they are
  const columns = [["Host", "long"], ["Queued", "number optional"], ["Response", "number"], ["Slowed by", "cause"]];
  return html`
    <${Card} id="hosts" title="Busiest hosts">
      ${rows.length
        ? html`<${Table} label="Hosts" ...${{ columns, rows }} keyOf=${(row) => row.queue} cells=${(row) =>
            [row.queue, count(row.waiting + row.active), shortTime(row.response_time), cause(row, at)]} />`
        : html`<${Empty}>No host is being crawled.<//>`}
    <//>`;
}

function cause({ slowed_by: code, delay, until, response_time: time }, now) {
  if (!code || (code === "delay" && time == null)) return "–";
  const held = ["retry_after", "back_off"].includes(code);
  const detail = code.endsWith("delay") ? shortTime(delay) : held && until - now >= 1 && `${duration(until - now)} more`;
  return html`<span class=${code === "delay" ? "" : "warn"}>${slowedBy(code)}</span> <span class="quiet unbroken">${detail}</span>`;
}

export function RecentErrors({ overview: { at, errors }, job }) {
  const shown = errors.filter((error) => !job || error.job === job).slice(0, 6);
  return html`
    <${Card} id="errors" title="Recent errors">
      ${shown.length ? html`<ul class="rows">${shown.map((error) => html`
        <li key="${error.at} ${error.url}">
          <${UrlLink} job=${error.job} url=${error.url} />
          <p class="quiet"><code class="bad">${error.reason}</code> <bdi>${error.message}</bdi>, ${duration(at - error.at)} ago</p>
        </li>`)}</ul>` : html`<${Empty}>None lately. A job's report has them all.<//>`}
    <//>`;
}

export function Services({ overview: { at, replicas } }) {
  const keyOf = (beat) => `${beat.service} ${beat.replica}`;
  const beats = useRef(new Map()); // each replica's heartbeats over RATE_WINDOW
  const recent = (beat) =>
    (beats.current.get(keyOf(beat)) ?? []).filter(
      (old) => old.at < beat.at && old.at >= beat.at - RATE_WINDOW && old.handled <= beat.handled,
    );
  beats.current = new Map(replicas.map((beat) => [keyOf(beat), [...recent(beat), beat]]));
  if (!replicas.length) return null;
  const clustered = replicas.some((beat) => SERVICES.includes(beat.service));
  const absent = SERVICES.filter((service) => clustered && !replicas.some((beat) => beat.service === service));
  const rows = [...replicas, ...absent.map((service) => ({ service }))];
  rows.sort((a, b) => SERVICES.indexOf(a.service) - SERVICES.indexOf(b.service));
  const columns = [["Replica"], ["Health"], ["Lag", "number"], ["Messages / s", "number optional"], ["Errors", "number"]];
  const cells = (beat) => [
    html`<b>${beat.service}</b> <small class="quiet">${beat.replica}</small>`,
    ...vitals(beat, beats.current.get(keyOf(beat))?.[0], at),
  ];
  return html`
    <${Card} id="services" title="Services" note="rates over the last minute">
      <${Table} label="Replicas" ...${{ columns, rows, cells, keyOf }} />
    <//>`;
}

function vitals(beat, first, now) {
  const health = (text, tone, detail) => html`<${State} ...${{ text, tone }} /> <small>${detail}</small>`;
  if (!first) return [health("No replica", "bad"), "–", "–", "–"];
  if (now - beat.at > GONE_AFTER) return [health("Gone", "bad", `last heard ${duration(now - beat.at)} ago`), "–", "–", "–"];
  const [handled, errors] = [beat.handled - first.handled, beat.errors - first.errors];
  const rates = [rate(handled / (beat.at - first.at)), `${rate((100 * errors) / Math.max(handled, errors, 1))}%`];
  return [
    beat.problem ? health("Blocked", "bad", beat.problem) : beat.ready ? health("Healthy", "good") : health("Starting", "warn"),
    count(beat.lag),
    ...(beat.at > first.at ? rates : ["–", "–"]),
  ];
}
