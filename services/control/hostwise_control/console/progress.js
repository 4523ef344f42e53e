// A job's state, progress bar and buttons.

import { jobPath, useAction } from "./api.js";
import { count, duration, plural, size, sum, words } from "./format.js";
import { State, addressOf, html, useRef } from "./view.js";

export const isSteerable = (job) => ["OPEN", "SEALED", "IDLE"].includes(job.state) && job.reason !== "stopped";

export function figuresOf({ counts: { statuses, totals, set_aside, pending, refused } }) {
  return {
    fetched: (statuses.FETCHED ?? 0) + (statuses.REDIRECTION ?? 0),
    errors: (statuses.ERROR ?? 0) - refused,
    refused,
    aside: sum(Object.values(set_aside)),
    pending,
    retries: totals.retries ?? 0,
    bytes: totals.bytes ?? 0,
    documents: totals.documents ?? 0,
  };
}

function stateOf(job) {
  if (job.state === "FINISHED") {
    if (job.reason && job.reason !== "finished") return [`Ended: ${words(job.reason)}`, "warn"];
    return job.counts.statuses.FETCHED ? ["Finished"] : ["Ended with nothing fetched", "bad"];
  }
  if (job.state === "DELETING") return ["Deleting"];
  if (job.interrupted) return ["Interrupted", "warn"];
  if (!isSteerable(job)) return job.reason === "stopped" ? ["Stopping", "warn"] : ["Finishing", "good"];
  if (job.paused) return ["Paused", "warn"];
  return job.state === "IDLE" ? ["Idle"] : ["Running", "good"];
}

export function JobState({ job }) {
  const [text, tone] = stateOf(job);
  return html`<${State} ...${{ text, tone }} />`;
}

export function Seeds({ job }) {
  const { seeds = 0, repeated_seeds: repeats = 0 } = job.counts.totals;
  const more = seeds - repeats - job.first_seeds.length;
  return html`<p class="quiet seeds"><bdi>${job.first_seeds.join(", ")}</bdi>${more > 0 && ` and ${count(more)} more`}</p>`;
}

export function Progress({ job }) {
  const { fetched, errors, refused, aside, pending, retries, bytes } = figuresOf(job);
  const parts = [[fetched, "good"], [errors, "bad"], [refused, "info"], [aside, "warn"], [pending, "rest"]];
  const known = sum(parts.map(([number]) => number));
  const key = (number, tone, text, status) =>
    number > 0 && html`<a class="key ${tone}" href=${addressOf("urls", { job: job.id, status })}>${text}</a>`;
  const left = job.seconds_left != null && !job.interrupted && `, about ${duration(job.seconds_left)} left at this rate`;
  return html`
    <div class="progress">
      <div class="bar" role="progressbar" aria-label="Known URLs of ${job.name} that are done"
        aria-valuenow=${Math.floor((100 * (known - pending)) / (known || 1))}>
        ${parts.map(([number, tone]) => html`<i class=${tone} style=${{ flexGrow: number }}></i>`)}
      </div>
      <p class="keys">
        ${key(fetched, "good", `${count(fetched)} fetched`, "FETCHED,REDIRECTION")}
        ${key(errors, "bad", plural(errors, "error"), "failed")}
        ${key(refused, "info", `${count(refused)} refused`, "refused")}
        ${key(aside, "warn", `${count(aside)} set aside`, "set_aside")}
        ${key(pending, "rest", `${count(pending)} waiting`, "waiting")}
        ${key(job.counts.statuses.FETCH_ERROR, "warn", `${count(job.counts.statuses.FETCH_ERROR ?? 0)} to retry`, "FETCH_ERROR")}
        ${retries > 0 && html`<span class="warn">${count(retries)} ${retries === 1 ? "retry" : "retries"}</span>`}
        ${job.counts.scheduled > 0 && html`<span>${count(job.counts.scheduled)} to recrawl</span>`}
        <span class="totals">${size(bytes)} in ${duration(job.elapsed)}${left}</span>
      </p>
    </div>`;
}

const DONE = {
  pause: "The job is paused.",
  resume: "The job goes on.",
  stop: "The job is stopping.",
  retry: "The failures that may have passed are being tried again.",
  refresh: "Every known page is being checked again.",
  confirm: "Every known page is being checked again, and those that are still gone will be deleted.",
};

export function JobButtons({ job }) {
  const act = useAction();
  const dialog = useRef();
  const deletions = useRef();
  const steer = (action) => act(`${action} ${job.name}`, DONE[action], jobPath(job.id, `/${action}`));
  const button = (text, onClick) => html`<button aria-label="${text} ${job.name}" onClick=${onClick}>${text}</button>`;
  const halted = job.paused || job.interrupted;
  const atRest = ["FINISHED", "IDLE"].includes(job.state);
  const held = atRest ? (job.counts.totals.changes_held ?? 0) : 0;
  const usable = job.state !== "DELETING" && job.reason !== "stopped";
  return html`
    <div class="actions">
      ${(isSteerable(job) || job.interrupted) && button(halted ? "Resume" : "Pause", () => steer(halted ? "resume" : "pause"))}
      ${isSteerable(job) && button("Stop", () => dialog.current.showModal())}
      ${usable && figuresOf(job).errors > 0 && button("Retry failures", () => steer("retry"))}
      ${usable && atRest && button("Refresh", () => steer("refresh"))}
      ${usable && held > 0 && html`
        ${button(`Confirm ${plural(held, "deletion")}`, () => deletions.current.showModal())}
        <dialog ref=${deletions} aria-label="Delete the documents that are gone?">
          <form method="dialog">
            <h2>Delete ${plural(held, "document")}?</h2>
            <p>Much of a site seems gone, so these deletions are held back. Every page is checked again first.</p>
            <div class="actions">
              <button>Cancel</button><button class="danger" onClick=${() => steer("confirm")}>Delete what is gone</button>
            </div>
          </form>
        </dialog>`}
      <dialog ref=${dialog} aria-label="Stop ${job.name}?">
        <form method="dialog">
          <h2>Stop <bdi>${job.name}</bdi>?</h2>
          <p>Its waiting URLs are set aside and its files are closed. A stopped job cannot be resumed.</p>
          <div class="actions">
            <button>Cancel</button><button class="danger" onClick=${() => steer("stop")}>Stop the job</button>
          </div>
        </form>
      </dialog>
    </div>`;
}
