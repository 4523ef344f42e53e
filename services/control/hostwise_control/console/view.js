// Preact sets every value as text or as a plain attribute, so crawled text cannot become markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { createContext, render } from "./vendor/preact.js";
export { useContext, useEffect, useRef, useState } from "./vendor/hooks.js";
export const html = htm.bind(h);

export const query = (values) => {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return text && `?${text}`;
};

/** A view's whole state is in its address, so that a link to it can be shared. */
export const addressOf = (view, values = {}) => `#/${view}${query(values)}`;

export const onSubmit = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.target)), event.target);
};

export const Card = ({ id, title, note, children }) => html`
  <section id=${id} class="card" aria-labelledby="${id}-title">
    <div class="title"><h2 id="${id}-title">${title}</h2>${note && html`<span class="quiet">${note}</span>`}</div>
    ${children}
  </section>`;

export const State = ({ text, tone = "quiet" }) => html`<span class="state ${tone}">${text}</span>`;

export const Empty = ({ children }) => html`<p class="quiet empty">${children}</p>`;

/** A column is [heading, class]. `cells` gives a row's values in the same order. */
export const Table = ({ label, columns, rows, cells, keyOf }) => html`
  <div class="scroll" role="region" aria-label=${label} tabindex="0"><table>
    <thead><tr>${columns.map(([name, kind]) => html`<th scope="col" class=${kind}>${name}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`
      <tr key=${keyOf?.(row)}>${cells(row).map((cell, index) => html`<td class=${columns[index][1]}>${cell}</td>`)}</tr>`)}
    </tbody>
  </table></div>`;

export const UrlLink = ({ job, url }) => html`<a href=${addressOf("url", { job, url })}><bdi>${url}</bdi></a>`;

/** What is between backticks is set as code. */
export const WithCode = ({ text }) => text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

/** Shows `children(data)` once a request has been answered. */
export const Loaded = ({ request: { data, error }, children }) => html`
  ${error && html`<p class="bad" role="alert">${error.message}</p>`}
  ${data === undefined ? !error && html`<${Empty}>Loading…<//>` : children(data)}`;
