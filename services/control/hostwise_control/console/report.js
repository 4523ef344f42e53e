// A job's report. The page that is downloaded has the same parts, for reading without the console.

import { jobPath, useRequest } from "./api.js";
import { count, plural, shortTime, size, slowedBy, words } from "./format.js";
import { Download } from "./job.js";
import { Card, Empty, Loaded, Table, UrlLink, WithCode, html, useState } from "./view.js";

const PAGE = 100;

export function Report({ job }) {
  // It is read again when the job's state changes, since reading it takes a pass over every URL.
  return html`<${ReportOfState} key="${job.state} ${job.finished_at}" job=${job.id} />`;
}

function ReportOfState({ job }) {
  const request = useRequest(jobPath(job, "/report"));
  return html`<${Loaded} request=${request}>${(report) => html`
    <${Verdict} ...${{ job, report }} reload=${request.reload} />
    <${BrokenLinks} ...${{ job, report }} />
    <${KeptOut} ...${{ job, report }} />
    <${Changes} ...${{ job, report }} />
    <${SeedsAndHosts} ...${{ job, report }} />
    <${Card} id="replies" title="Replies"><div class="charts">
      <${Bars} title="Status codes" values=${report.status_codes} />
      <${Bars} title="Media types" values=${report.media_types} />
      <${Bars} title="Sizes" values=${report.sizes} />
    </div><//>
    <${Redirects} ...${{ job, report }} />`}<//>`;
}

/** Shows `children(some)`, and a button for more. */
function Paged({ items, total = items.length, children }) {
  const [shown, setShown] = useState(PAGE);
  if (!total) return html`<${Empty}>None.<//>`;
  return html`
    ${children(items.slice(0, shown))}
    ${items.length > shown
      ? html`<button onClick=${() => setShown(shown + PAGE)}>Show more of the ${count(total)}</button>`
      : total > items.length && html`<${Empty}>The first ${count(items.length)} of ${count(total)}.<//>`}`;
}

const Examples = ({ job, examples }) => html`
  <ul>${examples.map(({ url, detail }) => html`<li><${UrlLink} ...${{ job, url }} /> <bdi class="quiet">${detail}</bdi></li>`)}</ul>`;

const Verdict = ({ job, report: { verdict, generated_at: at }, reload }) => html`
  <section id="verdict" class="card">
    <div class="title">
      <h2 class=${verdict.complete ? "good" : "warn"}>${verdict.text}</h2>
      <span class="quiet">as of ${new Date(at).toLocaleTimeString()} <button onClick=${reload}>Update</button></span>
    </div>
    ${verdict.missing.map((finding, index) => html`
      <details open=${index < 3}>
        <summary>${finding.text}: <b>${count(finding.count)}</b></summary>
        ${finding.remedy && html`<p>To get them: <${WithCode} text=${finding.remedy} />.</p>`}
        <${Examples} job=${job} examples=${finding.examples} />
      </details>`)}
  </section>`;

const BrokenLinks = ({ job, report }) => html`
  <${Card} id="broken" title="Broken links: ${count(report.broken_link_count)}"
    note="each with up to ${report.referrers_listed} of the pages that link to it">
    <${Paged} items=${report.broken_links} total=${report.broken_link_count}>${(links) => links.map((link) => html`
      <details>
        <summary>
          <b class="bad">${link.http_status >= 400 ? link.http_status : words(link.reason)}</b> <bdi>${link.url}</bdi>${" "}
          <span class="quiet unbroken">from ${plural(link.linked_from_count, "page")}</span>
        </summary>
        <${Examples} job=${job} examples=${link.linked_from.map((url) => ({ url }))} />
      </details>`)}
    <//>
    ${report.broken_link_count > 0 && html`
      <div class="actions"><${Download} job=${report.job} name="broken-links.csv">All broken links as CSV<//></div>`}
  <//>`;

const KeptOut = ({ job, report }) => html`
  <${Card} id="kept-out" title="Kept out">
    <${Paged} items=${report.kept_out}>${(kinds) => kinds.map((kind) => html`
      <details open>
        <summary>${kind.text}: <b>${count(kind.count)}</b></summary>
        ${kind.setting && html`<p>Lifted by <${WithCode} text=${kind.setting} />.</p>`}
        ${kind.groups.map((group) => html`
          <details>
            <summary><b>${count(group.count)}</b> <bdi>${group.name}</bdi></summary>
            ${group.rule && html`<p class="quiet"><bdi>${group.rule}</bdi></p>`}
            <${Examples} job=${job} examples=${group.examples} />
          </details>`)}
      </details>`)}
    <//>
  <//>`;

const Changes = ({ job, report: { changes } }) => Object.keys(changes).length > 0 && html`
  <${Card} id="changes" title="Changes in the latest refresh">${Object.entries(changes).map(([name, change]) => html`
    <details>
      <summary><b>${count(change.count)}</b> ${name}</summary>
      <${Paged} items=${change.urls} total=${change.count}>${(urls) =>
        html`<${Examples} job=${job} examples=${urls.map((url) => ({ url }))} />`}<//>
    </details>`)}
  <//>`;

function SeedsAndHosts({ job, report }) {
  const numbers = (...names) => names.map((name) => [name, "number"]);
  const ending = (seed) =>
    seed.dead ? html`<span class="bad">dead</span> <bdi>${seed.message ?? words(seed.reason)}</bdi>` : words(seed.reason ?? "not yet");
  const seedCells = (seed) => [html`<${UrlLink} job=${job} url=${seed.url} />`, count(seed.captured), count(seed.failed), ending(seed)];
  const hostCells = (host) => [
    host.host,
    ...[host.captured, host.failed, host.refused, host.requests].map(count),
    size(host.bytes),
    ...[host.median_seconds, host.p95_seconds].map(shortTime),
    Object.keys(host.slowed_by).map(slowedBy).join(", ") || "–",
  ];
  const hostColumns = numbers("Captured", "Failed", "Refused", "Requests", "Bodies", "Median time", "95% within");
  return html`
    <${Card} id="seeds" title="Seeds"><${Paged} items=${report.seeds} total=${report.seed_count}>${(rows) => html`
      <${Table} label="Seeds" columns=${[["Seed", "long"], ...numbers("Captured", "Failed"), ["Ended", "long"]]} rows=${rows} cells=${seedCells} />`}
    <//><//>
    <${Card} id="hosts" title="Hosts"><${Paged} items=${report.hosts} total=${report.host_count}>${(rows) => html`
      <${Table} label="Hosts" columns=${[["Host", "long"], ...hostColumns, ["Slowed by", "long"]]} rows=${rows} cells=${hostCells} />`}
    <//><//>`;
}

function Bars({ title, values }) {
  const top = Math.max(1, ...Object.values(values));
  return html`
    <figure><figcaption><h3>${title}</h3></figcaption><table class="bars">${Object.entries(values).slice(0, 12).map(([name, number]) => html`
      <tr>
        <th scope="row"><bdi>${name}</bdi></th>
        <td><i class=${/^[45]\d\d$/.test(name) ? "bad" : "good"} style=${{ width: `${(100 * number) / top}%` }}></i></td>
        <td class="number">${count(number)}</td>
      </tr>`)}
    </table></figure>`;
}

function Redirects({ job, report }) {
  const link = (url) => url && html`<${UrlLink} ...${{ job, url }} />`;
  return html`
    <${Card} id="redirects" title="Redirects: ${count(report.redirect_count)}">
      <${Paged} items=${report.redirects} total=${report.redirect_count}>${(rows) => html`
        <${Table} label="Redirects" columns=${[["From", "long"], ["HTTP", "number"], ["To", "long"]]} rows=${rows}
          cells=${(row) => [link(row.url), row.http_status, link(row.to)]} />`}
      <//>
    <//>`;
}
