// A job's rates over time, drawn by uPlot.

import { duration, rate } from "./format.js";
import { html, useEffect, useRef } from "./view.js";

const HEIGHT = 190;
const LINES = [["replies", "Replies / s", "--good"], ["retries", "Retries / s", "--warn"], ["errors", "Errors / s", "--bad"]];

/** uPlot's columns, from samples of running totals. */
function ratesOf(samples) {
  const steps = samples.slice(1).map((sample, index) => [samples[index], sample]);
  const perSecond = (name) => steps.map(([a, b]) => Math.max(b[name] - a[name], 0) / (b.elapsed - a.elapsed));
  const columns = LINES.map(([name]) => perSecond(name));
  return [samples.map((sample) => sample.elapsed), ...columns.map((column) => [column[0] ?? null, ...column])];
}

export function Chart({ samples }) {
  const [holder, plot] = [useRef(), useRef()];
  const data = ratesOf(samples);
  useEffect(() => {
    const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(name);
    const axis = { stroke: colour("--quiet"), grid: { stroke: colour("--line"), width: 1 }, ticks: { show: false } };
    const clock = (time) => (time < 120 ? `${time} s` : time < 7200 ? `${rate(time / 60)} min` : `${rate(time / 3600)} h`);
    const options = {
      width: holder.current.clientWidth,
      height: HEIGHT,
      scales: { x: { time: false }, y: { range: (_, least, most) => [0, 1.1 * most || 1] } },
      axes: [{ ...axis, size: 28, space: 70, values: (_, times) => times.map(clock) }, { ...axis, size: 44 }],
      cursor: { drag: { x: false } },
      series: [
        { label: "After", value: (_, time) => (time == null ? "" : duration(time)) },
        ...LINES.map(([, label, name]) => ({
          label, stroke: colour(name), width: 2, points: { show: false }, value: (_, value) => (value == null ? "" : rate(value)),
        })),
      ],
    };
    plot.current = new uPlot(options, data, holder.current);
    const observer = new ResizeObserver(([{ contentRect }]) => plot.current.setSize({ width: contentRect.width, height: HEIGHT }));
    observer.observe(holder.current);
    return () => {
      observer.disconnect();
      plot.current.destroy();
    };
  }, []);
  useEffect(() => plot.current.setData(data), [samples]);
  const label = `Replies per second over ${duration(samples.at(-1)?.elapsed ?? 0)}, at most ${rate(Math.max(0, ...data[1]))}`;
  return html`<div class="chart" role="img" aria-label=${label} ref=${holder}></div>`;
}
