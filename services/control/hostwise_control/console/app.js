// The frame of every view: the address, the token, and the banners.

import { Shell, token, useRequest } from "./api.js";
import { Home } from "./home.js";
import { JobFrame, JobSummary } from "./job.js";
import { Report } from "./report.js";
import { Start } from "./start.js";
import { Url } from "./url.js";
import { Urls } from "./urls.js";
import { Empty, State, html, onSubmit, render, useEffect, useRef, useState } from "./view.js";

const NOTICE_SECONDS = 8;
const JOB_VIEWS = { job: JobSummary, urls: Urls, report: Report };

function useAddress() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    addEventListener("hashchange", () => setHash(location.hash));
    setHash(location.hash);
  }, []);
  const [, view, search] = hash.match(/^#?\/?([^?]*)(.*)$/s);
  return [view, Object.fromEntries(new URLSearchParams(search))];
}

function View({ view, values, overview }) {
  if (view === "start") return html`<${Start} />`;
  if (view === "url") return html`<${Url} ...${{ values, overview }} />`;
  if (!Object.hasOwn(JOB_VIEWS, view)) return html`<${Home} overview=${overview} />`;
  const job = overview.jobs.find((each) => each.id === values.job);
  if (!job) return html`<${Empty}>There is no job <bdi>${values.job}</bdi>. <a href="#/">See all jobs.</a><//>`;
  return html`<${JobFrame} key=${job.id} ...${{ job, view }}><${JOB_VIEWS[view]} ...${{ job, values, overview }} /><//>`;
}

function SignIn({ reload }) {
  const input = useRef();
  useEffect(() => input.current.focus(), []);
  const signIn = onSubmit((fields, form) => {
    sessionStorage.setItem("token", fields.token.trim());
    form.reset();
    reload();
  });
  return html`
    <form class="card narrow" onSubmit=${signIn}>
      <h1><label for="token">API token</label></h1>
      <p class="quiet">Enter the value of <code>api.token</code>. It is kept until you close this tab.</p>
      <div class="fields">
        <input id="token" name="token" type="password" autocomplete="off" required ref=${input} />
        <button class="primary">Sign in</button>
      </div>
      ${token() && html`<p class="bad" role="alert">That token was refused.</p>`}
    </form>`;
}

function trouble(error, overview) {
  const since = overview ? ` These figures are from ${new Date(1000 * overview.at).toLocaleTimeString()}.` : "";
  // A 503 is control's own account of what is wrong, such as the broker being away.
  const cause = error.status === 503 ? error.message : `Hostwise does not answer: ${error.message}`;
  return `${cause[0].toUpperCase()}${cause.slice(1)}.${since}`;
}

function App() {
  const [view, values] = useAddress();
  const { data: overview, error, reload } = useRequest("overview", { every: 1, timeout: 8 });
  const [notice, notify] = useState();
  const main = useRef();
  const locked = error?.status === 401;
  useEffect(() => {
    const timer = notice?.tone === "good" && setTimeout(notify, 1000 * NOTICE_SECONDS);
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    scrollTo(0, 0);
    if (document.activeElement === document.body) main.current.focus({ preventScroll: true });
  }, [view, values.job]);
  const connection = locked ? ["Signed out"] : error ? ["Offline", "bad"] : overview ? ["Live", "good"] : ["Connecting"];
  return html`
    <header>
      <nav aria-label="Main">
        <a class="brand" href="#/"><svg viewBox="0 0 24 24" aria-hidden="true"><path d="M4 5h16M4 12h7M4 19h12" /></svg>Hostwise</a>
        <span id="connection"><${State} text=${connection[0]} tone=${connection[1]} /></span>
        ${!locked && html`<a class="button primary" href="#/start">New crawl</a>`}
      </nav>
      ${error && !locked && html`<p id="trouble" class="banner bad" role="alert">${trouble(error, overview)}</p>`}
      ${!error && overview?.hold && html`<p id="hold" class="banner warn" role="alert">Dispatch is held, ${overview.hold}.</p>`}
      <div id="notice" role="status">${notice && html`
        <p class="banner ${notice.tone}"><span>${notice.text}</span><button onClick=${() => notify()}>Dismiss</button></p>`}
      </div>
    </header>
    <main ref=${main} tabindex="-1" class=${error && !locked ? "stale" : ""}>
      <${Shell.Provider} value=${{ notify, reload }}>
        ${locked ? html`<${SignIn} reload=${reload} />` : overview && html`<${View} ...${{ view, values, overview }} />`}
      <//>
    </main>`;
}

render(html`<${App} />`, document.getElementById("app"));
