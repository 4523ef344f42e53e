// Starts a crawl from URLs or a job file, which control checks as it is typed.

import { call, useAction, useRequest } from "./api.js";
import { plural } from "./format.js";
import { Card, Empty, Loaded, State, WithCode, addressOf, html, onSubmit, useRef, useState } from "./view.js";

const ROWS = 12;
const LINE_HEIGHT = 22; // pixels, as in app.css
const FORMATS = {
  urls: ["URLs", "URLs, one a line", "https://example.org/docs/"],
  job_file: ["A job file", "Job file", "id: docs\nmax_pages: 500\nseeds:\n- url: https://example.org/docs/"],
};

export function Start() {
  const [format, setFormat] = useState("urls");
  const [text, setText] = useState("");
  const [links, setLinks] = useState("");
  const act = useAction();
  const editor = useRef();
  const [token] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-")); // a second try makes no second job
  const draft = { format, text, links: links.split(/\s+/).filter(Boolean) };
  const preview = useRequest(text.trim() && "preview", { body: draft, wait: 0.3 });
  const { problems = [], warnings = [] } = preview.data ?? {};
  const start = onSubmit(async ({ max_pages: pages }) => {
    const checked = preview.data ?? (await call("preview", { method: "POST", body: draft, timeout: 15 }).catch(() => null));
    if (!checked?.submission) return goToLine(editor.current, checked?.problems[0].line ?? 1);
    const body = { ...checked.submission, token };
    if (pages) body.job = { ...body.job, max_pages: Number(pages) };
    const job = await act("start the crawl", "The crawl has started.", "jobs", { body, timeout: 60 });
    if (job) location.hash = addressOf("job", { job: job.id });
    return undefined;
  });
  const note = (tone) => ({ line, text: words }) => html`
    <li class=${tone}>
      ${line && html`<button type="button" class="link" onClick=${() => goToLine(editor.current, line)}>Line ${line}</button>: `}
      <${WithCode} text=${words} />
    </li>`;
  return html`
    <div class="columns">
      <form class="card" onSubmit=${start}>
        <h1>New crawl</h1>
        <fieldset class="actions"><legend class="unseen">Start from</legend>${Object.entries(FORMATS).map(([value, [name]]) => html`
          <label class="choice"><input type="radio" name="format" checked=${value === format} onChange=${() => setFormat(value)} /> ${name}</label>`)}
        </fieldset>
        <${Editor} ...${{ text, setText, editor }} label=${FORMATS[format][1]} example=${FORMATS[format][2]}
          wrongLines=${problems.map((problem) => problem.line)} />
        <ul id="problems" class="plain" aria-live="polite">${problems.map(note("bad"))}${warnings.map(note("warn"))}</ul>
        <div class="fields">
          ${format === "urls" && html`<label>Most pages for each seed<input name="max_pages" type="number" min="1" placeholder="no limit" /></label>`}
          <button class="primary">Start the crawl</button>
        </div>
      </form>
      <${Card} id="scope" title="What the scope takes">
        ${text.trim() ? html`<${Loaded} request=${preview}>${(data) => html`<${Scope} ...${data} />`}<//>` : html`<${Empty}>Enter a seed to see it.<//>`}
        <label>Links to try, one a line
          <textarea rows="3" spellcheck=${false} value=${links} onInput=${(event) => setLinks(event.target.value)}></textarea>
        </label>
        <ul id="tried" class="rows">${preview.data?.links.map((link) => html`
          <li>
            <${State} text=${link.in_scope ? "taken" : "not taken"} tone=${link.in_scope ? "good" : "warn"} /> <bdi>${link.url}</bdi>
            <p class="quiet"><bdi>${link.rule}</bdi></p>
          </li>`)}
        </ul>
      <//>
    </div>`;
}

const Scope = ({ submission, seed_count: seeds, prefixes, rules }) =>
  submission
    ? html`
      <p>From ${plural(seeds, "seed")}, the URLs that start with:</p>
      <ul>${prefixes.map((prefix) => html`<li><bdi>${prefix}</bdi></li>`)}</ul>
      ${rules.length > 0 && html`<p>With these rules:</p><ul>${rules.map((rule) => html`<li><bdi>${rule}</bdi></li>`)}</ul>`}`
    : html`<${Empty}>Mend the errors to see it.<//>`;

/** Only the numbers of the lines in view are drawn, since a list of seeds can be long. */
function Editor({ text, setText, editor, label, example, wrongLines }) {
  const [scrolled, setScrolled] = useState(0);
  const first = Math.floor(scrolled / LINE_HEIGHT) + 1;
  const numbers = Array.from({ length: ROWS + 1 }, (_, index) => first + index);
  return html`
    <div class="editor">
      <div aria-hidden="true"><div style=${{ marginTop: `-${scrolled % LINE_HEIGHT}px` }}>
        ${numbers.map((number) => html`<div class=${wrongLines.includes(number) ? "wrong" : ""}>${number}</div>`)}
      </div></div>
      <textarea ref=${editor} rows=${ROWS} wrap="off" required spellcheck=${false} autocapitalize="off" aria-label=${label}
        aria-invalid=${wrongLines.length > 0} aria-describedby="problems" placeholder=${example} value=${text}
        onInput=${(event) => setText(event.target.value)} onScroll=${(event) => setScrolled(event.target.scrollTop)}></textarea>
    </div>`;
}

function goToLine(area, line) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((total, each) => total + each.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  area.scrollTop = (line - ROWS / 2) * LINE_HEIGHT;
}
