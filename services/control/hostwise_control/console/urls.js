// A job's URLs, filtered and a page at a time.

import { useRequest } from "./api.js";
import { count, words } from "./format.js";
import { Card, Empty, Loaded, Table, UrlLink, addressOf, html, onSubmit, query } from "./view.js";

const PAGE = 50;
const STATUSES = {
  "": "Any",
  "FETCHED,REDIRECTION": "Fetched or redirected",
  FETCHED: "Fetched",
  REDIRECTION: "Redirected",
  failed: "Errors",
  refused: "Refused",
  FETCH_ERROR: "To be retried",
  waiting: "Waiting",
  set_aside: "Set aside",
};
const COLUMNS = [["URL", "long"], ["HTTP", "number"], ["Reason", "cause"], ["Attempts", "number optional"], ["Hops", "number optional"]];
const TONES = { FETCHED: "good", ERROR: "bad", FETCH_ERROR: "warn" };

export function Urls({ job, values: { search = "", status = "", reason = "", host = "", after } }) {
  const filters = { job: job.id, search, status, reason, host };
  const rows = useRequest(`urls${query({ ...filters, after, limit: PAGE + 1 })}`, { every: job.state === "FINISHED" ? 0 : 5 });
  const known = [...Object.keys(job.counts.reasons).map((name) => name.split("/")[1]), ...Object.keys(job.counts.set_aside)];
  const apply = onSubmit((fields) => (location.hash = addressOf("urls", { job: job.id, ...fields })));
  const choose = (name, text, options) => html`
    <label>${text}<select name=${name} value=${filters[name]} onChange=${(event) => event.target.form.requestSubmit()}>
      ${options.map(([value, label]) => html`<option key=${value} value=${value}>${label}</option>`)}
    </select></label>`;
  const typed = (name, text) => html`
    <label>${text}<input name=${name} type="search" defaultValue=${filters[name]} spellcheck=${false} autocapitalize="off" /></label>`;
  const cells = (row) => [
    html`<${UrlLink} job=${job.id} url=${row.url} />`,
    row.http_status ?? "–",
    html`<span class=${TONES[row.status]} title=${row.message}>${words(row.reason)}</span>`,
    count(row.attempts),
    count(row.hops),
  ];
  return html`
    <${Card} id="urls" title="URLs">
      <form class="fields" role="search" onSubmit=${apply}>
        ${typed("search", "URL contains")}
        ${typed("host", "Host")}
        ${choose("status", "Status", Object.entries(STATUSES))}
        ${choose("reason", "Reason", [...new Set(["", ...known, reason].sort())].map((each) => [each, words(each) || "Any"]))}
        <button class="primary">Search</button>
      </form>
      <${Loaded} request=${rows}>${(all) => html`
        ${all.length
          ? html`<${Table} label="Matching URLs" columns=${COLUMNS} rows=${all.slice(0, PAGE)} cells=${cells} keyOf=${(row) => row.url} />`
          : html`<${Empty}>No URL matches.<//>`}
        <div class="actions">
          ${after && html`<a class="button" href=${addressOf("urls", filters)}>First page</a>`}
          ${all.length > PAGE && html`<a class="button" href=${addressOf("urls", { ...filters, after: all[PAGE - 1].url })}>Next page</a>`}
        </div>`}
      <//>
    <//>`;
}
