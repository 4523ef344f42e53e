// Numbers and codes as people read them. Times are in seconds.

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const rate = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });
export const words = (code) => code.replaceAll("_", " ");
export const shortTime = (time) => (time == null ? "–" : time < 1 ? `${Math.round(1000 * time)} ms` : `${rate(time)} s`);

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${rate(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(time) {
  const [unit, name] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => time >= 2 * each) ?? [1, "s"];
  return `${Math.round(Math.max(time, 0) / unit)} ${name}`;
}

const SLOWED_BY = {
  retry_after: "Retry-After",
  back_off: "Back-off after errors",
  crawl_delay: "Crawl-delay",
  slow_replies: "Slow replies",
  delay: "Delay",
};

export const slowedBy = (code) => SLOWED_BY[code] ?? words(code);
