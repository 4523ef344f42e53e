// One URL: what became of it, its document and its screenshot.

import { jobPath, useRequest } from "./api.js";
import { words } from "./format.js";
import { Card, Empty, Loaded, State, addressOf, html, onSubmit, query, useEffect, useState } from "./view.js";

const JOBS_SHOWN = 20;
const TEXT_SHOWN = 200_000;
const TONES = { fetched: "good", redirected: "good", waiting: "warn", set_aside: "warn", failed: "bad", refused: "info" };
const FIELDS = ["description", "language", "author", "published", "canonical_url", "content_type", "fetched_at"];

const stateOf = (answer) => (answer.refused ? "refused" : answer.state);

export const ExplainForm = ({ job, url }) => html`
  <form class="card" onSubmit=${onSubmit((fields) => (location.hash = addressOf("url", { job, url: fields.url.trim() })))}>
    <div class="title"><h2><label for="url">Explain a URL</label></h2></div>
    <div class="fields">
      <input id="url" name="url" inputmode="url" placeholder="example.org/page" defaultValue=${url} required
        spellcheck=${false} autocapitalize="off" />
      <button class="primary">Explain</button>
    </div>
  </form>`;

export function Url({ values: { job, url }, overview }) {
  const running = overview.jobs.some((each) => (!job || each.id === job) && each.state !== "FINISHED");
  const every = running ? 2 : 0;
  const answers = useRequest(url && `explain${query({ url, job })}`, { every });
  const nameOf = (id) => overview.jobs.find((each) => each.id === id)?.name ?? id;
  return html`
    <h1 class="unseen">A URL</h1>
    <${ExplainForm} ...${{ job, url }} />
    ${url && html`<${Loaded} request=${answers}>${(all) => html`
      ${!all.length && html`<${Empty}>There are no jobs yet.<//>`}
      ${all.slice(0, JOBS_SHOWN).map((answer, index) => html`
        <section class="card answer" aria-live="polite">
          <h2><bdi>${answer.url}</bdi> <${State} text=${words(stateOf(answer))} tone=${TONES[stateOf(answer)]} /></h2>
          <p>${answer.text}</p>
          <p class="quiet">In <a href=${addressOf("job", { job: answer.job })}><bdi>${nameOf(answer.job)}</bdi></a></p>
        </section>
        ${index === 0 && answer.record?.status === "FETCHED" && html`
          <${Captured} key="${answer.url} ${answer.record.fetched_at}" job=${answer.job} url=${answer.url} every=${every} />`}`)}`}
    <//>`}`;
}

function Captured({ job, url, every }) {
  const [found, setFound] = useState(false); // its file may be written a little after its record
  const documents = useRequest(jobPath(job, `/documents${query({ url })}`), { every: found ? 0 : every });
  const screenshot = useRequest(jobPath(job, `/screenshot${query({ url })}`), { every: found ? 0 : every });
  useEffect(() => setFound(documents.data?.length > 0), [documents.data]);
  return html`
    <div class=${screenshot.data ? "columns" : ""}>
      <${Card} id="document" title="Document">
        <${Loaded} request=${documents}>${([first]) =>
          first ? html`<${Document} document=${first} />` : html`<${Empty}>No document has been written for it.<//>`}
        <//>
      <//>
      ${screenshot.data && html`<${Card} id="screenshot" title="Screenshot"><${Picture} blob=${screenshot.data} /><//>`}
    </div>`;
}

function Document({ document }) {
  const text = document.markdown || document.text;
  return html`
    <h3><bdi>${document.title}</bdi></h3>
    <dl>${FIELDS.filter((name) => document[name]).map((name) => html`<dt>${words(name)}</dt><dd><bdi>${document[name]}</bdi></dd>`)}</dl>
    <pre dir="auto">${text.slice(0, TEXT_SHOWN)}${text.length > TEXT_SHOWN && "…"}</pre>`;
}

function Picture({ blob }) {
  const [source, setSource] = useState();
  useEffect(() => {
    const address = URL.createObjectURL(blob);
    setSource(address);
    return () => URL.revokeObjectURL(address);
  }, [blob]);
  return source && html`<img src=${source} alt="The page as the browser showed it" />`;
}
