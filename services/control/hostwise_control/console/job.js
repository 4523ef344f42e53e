// One job: its heading and tabs, and the first of those.

import { Hosts, RecentErrors } from "./activity.js";
import { jobPath, token, useRequest } from "./api.js";
import { Chart } from "./chart.js";
import { count, words } from "./format.js";
import { JobButtons, JobState, Progress, Seeds, isSteerable } from "./progress.js";
import { Exclusions, Steering } from "./steering.js";
import { ExplainForm } from "./url.js";
import { Card, Table, UrlLink, addressOf, html } from "./view.js";

const SEEDS_SHOWN = 10;
const TABS = { job: "Summary", urls: "URLs", report: "Report" };
const DOWNLOADS = {
  "report.html": "Report",
  "log.jsonl": "Log",
  "documents.jsonl": "Documents",
  "crawl.wacz": "WACZ",
  "urls.csv": "URLs as CSV",
  "broken-links.csv": "Broken links as CSV",
};

export const JobFrame = ({ job, view, children }) => html`
  <section id="job" class="card job">
    <div><h1><bdi>${job.name}</bdi> <${JobState} job=${job} /></h1><${Seeds} job=${job} /></div>
    <${JobButtons} job=${job} />
    <${Progress} job=${job} />
  </section>
  <nav class="tabs" aria-label="Job">${Object.entries(TABS).map(([name, text]) => html`
    <a href=${addressOf(name, { job: job.id })} aria-current=${name === view ? "page" : undefined}>${text}</a>`)}
  </nav>
  ${children}`;

export function JobSummary({ job, overview }) {
  const every = job.state === "FINISHED" ? 0 : 2;
  const history = useRequest(jobPath(job.id, "/history"), { every });
  const detail = useRequest(jobPath(job.id), { every });
  return html`
    ${history.data?.length > 1 && html`<${Card} id="history" title="History"><${Chart} samples=${history.data} /><//>`}
    <div class="columns">
      <div>
        ${detail.data && html`<${SeedTable} job=${detail.data} />`}
        ${every > 0 && html`<${Hosts} overview=${overview} /><${RecentErrors} overview=${overview} job=${job.id} />`}
        ${every === 0 && html`<${ExplainForm} job=${job.id} />`}
      </div>
      <div>
        ${detail.data && isSteerable(job) && html`
          <${Exclusions} job=${detail.data} reload=${detail.reload} />
          <${Steering} job=${detail.data} reload=${detail.reload} />`}
        <${Downloads} job=${job} />
        ${every > 0 && html`<${ExplainForm} job=${job.id} />`}
      </div>
    </div>`;
}

function SeedTable({ job }) {
  if (!job.seeds.length) return null;
  const isDead = (seed) => seed.state === "ENDED" && !seed.counts.statuses.FETCHED && seed.counts.statuses.ERROR > 0;
  const state = (seed) =>
    isDead(seed) ? html`<span class="bad">dead: ${words(seed.reason)}</span>` : words(seed.reason ?? seed.state.toLowerCase());
  const rows = job.seeds.toSorted((a, b) => isDead(b) - isDead(a)).slice(0, SEEDS_SHOWN);
  return html`
    <${Card} id="seeds" title="Seeds" note=${job.seeds.length > rows.length && "the report has the others"}>
      <${Table} label="Seeds" columns=${[["Seed", "long"], ["Captured", "number"], ["State", "cause"]]} rows=${rows} cells=${(seed) =>
        [html`<${UrlLink} job=${job.id} url=${seed.url} />`, count(seed.counts.statuses.FETCHED ?? 0), state(seed)]} />
    <//>`;
}

/** A form can carry the token, which a link cannot, and the browser streams the reply to disk. */
export const Download = ({ job, name, children }) => html`
  <form method="post" action="api/${jobPath(job.id, `/downloads/${name}`)}" target="_blank">
    ${token() && html`<input type="hidden" name="token" value=${token()} />`}
    <button>${children}</button>
  </form>`;

function Downloads({ job }) {
  const note =
    job.state !== "FINISHED" &&
    "a WACZ needs closed WARC files, and has only those: each is closed after output.max_file_age, or at the end";
  return html`
    <${Card} id="downloads" title="Download" note=${note}>
      <div class="actions">
        ${Object.entries(DOWNLOADS).map(([name, text]) => html`<${Download} ...${{ job, name }}>${text}<//>`)}
      </div>
    <//>`;
}
