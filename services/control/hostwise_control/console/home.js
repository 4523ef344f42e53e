// The list of jobs.

import { Hosts, RecentErrors, Services } from "./activity.js";
import { count } from "./format.js";
import { JobButtons, JobState, Progress, Seeds } from "./progress.js";
import { ExplainForm } from "./url.js";
import { Card, Empty, addressOf, html, useState } from "./view.js";

const PAGE = 20;

export function Home({ overview }) {
  const [search, setSearch] = useState("");
  const [shown, setShown] = useState(PAGE);
  const ended = (job) => job.state === "FINISHED";
  const matches = (job) => [job.id, job.name, ...job.first_seeds].join(" ").toLowerCase().includes(search.toLowerCase());
  const jobs = overview.jobs.filter(matches).reverse().sort((a, b) => ended(a) - ended(b));
  const finder = overview.jobs.length > 5 && html`
    <input type="search" aria-label="Find a job" placeholder="Find a job" onInput=${(event) => setSearch(event.target.value)} />`;
  return html`
    <h1 class="unseen">Hostwise</h1>
    <${Card} id="jobs" title="Jobs" note=${finder}>
      <ul class="rows">${jobs.slice(0, shown).map((job) => html`
        <li key=${job.id} class="job">
          <div>
            <h3><a href=${addressOf("job", { job: job.id })}><bdi>${job.name}</bdi></a> <${JobState} job=${job} /></h3>
            <${Seeds} job=${job} />
          </div>
          <${JobButtons} job=${job} />
          <${Progress} job=${job} />
        </li>`)}
      </ul>
      ${!overview.jobs.length && html`<${Empty}>No jobs yet. <a href="#/start">Start a crawl.</a><//>`}
      ${jobs.length > shown && html`<button onClick=${() => setShown(shown + PAGE)}>Show more of the ${count(jobs.length)}</button>`}
    <//>
    <div class="columns">
      <div><${Hosts} overview=${overview} /><${Services} overview=${overview} /></div>
      <div><${ExplainForm} /><${RecentErrors} overview=${overview} /></div>
    </div>`;
}
