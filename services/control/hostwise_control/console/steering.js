// Changes to a job that is under way.

import { jobPath, useAction, useRequest } from "./api.js";
import { plural } from "./format.js";
import { Card, Loaded, html, onSubmit, query, useState } from "./view.js";

const KINDS = {
  pattern: ["URL pattern", "/calendar/*"],
  domain: ["Host", "ads.example.org"],
  regex: ["Regular expression", ".*[?&]sort=.*"],
};
const CONDITIONS = { domain: "the host", substring: "URLs that contain", regex: "URLs that match" };

/** A pattern may be anywhere in a URL, and a * in it stands for any text. */
function ruleOf(kind, text) {
  if (kind !== "pattern") return { [kind]: text };
  if (!text.includes("*")) return { substring: text };
  const parts = text.split("*").filter(Boolean).map((part) => part.replace(/[\\^$.|?+()[\]{}]/g, "\\$&"));
  return { regex: ["", ...parts, ""].join(".*") };
}

const inWords = (rule) =>
  Object.entries(rule).filter(([, value]) => value).map(([name, value]) => `${CONDITIONS[name] ?? name} ${value}`).join(" and ");

export function Exclusions({ job, reload }) {
  const [kind, setKind] = useState("pattern");
  const [text, setText] = useState("");
  const act = useAction(reload);
  const rule = text.trim() && ruleOf(kind, text.trim());
  const path = jobPath(job.id, "/exclusions");
  const affected = useRequest(rule && `${path}/preview${query(rule)}`, { wait: 0.3 });
  const exclude = onSubmit(async () => {
    const done = `Excluded ${inWords(rule)}.`;
    if (await act(`exclude ${inWords(rule)}`, done, path, { body: rule })) setText("");
  });
  const undo = (each) => act("undo the exclusion", `No longer excluded: ${inWords(each)}.`, path + query(each), { method: "DELETE" });
  const blocks = job.settings.scope?.blocks ?? [];
  return html`
    <${Card} id="exclusions" title="Exclude URLs">
      <form class="fields" onSubmit=${exclude}>
        <select aria-label="Exclude by" value=${kind} onChange=${(event) => setKind(event.target.value)}>
          ${Object.entries(KINDS).map(([value, [name]]) => html`<option value=${value}>${name}</option>`)}
        </select>
        <input aria-label="What to exclude" placeholder=${KINDS[kind][1]} value=${text} required spellcheck=${false}
          autocapitalize="off" onInput=${(event) => setText(event.target.value)} />
        <button>Exclude</button>
      </form>
      <div id="affected" aria-live="polite">${rule && html`<${Loaded} request=${affected}>${({ waiting, examples }) => html`
        <p>This affects <b>${plural(waiting, "waiting URL")}</b>, and any like them that are found later.</p>
        <ul class="quiet">${examples.map((url) => html`<li><bdi>${url}</bdi></li>`)}</ul>`}<//>`}
      </div>
      <ul class="rows">
        ${job.exclusions.map((each) => html`
          <li class="spread" key=${inWords(each)}>
            <span>Excluded: <bdi>${inWords(each)}</bdi></span>
            <button aria-label="Undo excluding ${inWords(each)}" onClick=${() => undo(each)}>Undo</button>
          </li>`)}
        ${blocks.slice(0, 20).map((each) => html`<li>Blocked by the job file: <bdi>${inWords(each)}</bdi></li>`)}
        ${blocks.length > 20 && html`<li class="quiet">and ${plural(blocks.length - 20, "more rule")}</li>`}
      </ul>
    <//>`;
}

export function Steering({ job, reload }) {
  const act = useAction(reload);
  const addSeeds = onSubmit(async (fields, form) => {
    const seeds = fields.seeds.split(/\s+/).filter(Boolean);
    const what = plural(seeds.length, "seed");
    if (await act(`add ${what}`, `Added ${what}.`, jobPath(job.id, "/seeds"), { body: { seeds } })) form.reset();
  });
  const setDelay = onSubmit(({ delay }) =>
    act("change the delay", `The delay is now ${Number(delay)} s.`, jobPath(job.id, "/delay"), {
      method: "PUT",
      body: { delay: Number(delay) },
    }),
  );
  return html`
    <${Card} id="steering" title="Change the job">
      <form class="fields" onSubmit=${addSeeds}>
        <label>More seeds<textarea name="seeds" rows="1" placeholder="https://example.org/more/" required spellcheck=${false}></textarea></label>
        <button>Add seeds</button>
      </form>
      <form class="fields" onSubmit=${setDelay}>
        <label>Seconds between requests to a host
          <input name="delay" type="number" min="0" step="any" required key=${job.delay} defaultValue=${job.delay} />
        </label>
        <button>Set the delay</button>
      </form>
    <//>`;
}
