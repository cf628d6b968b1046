// Numbers, times and names, as people read them.

const NONE = "–";

export const number = (value, digits = 3) =>
  value?.toLocaleString("en", { maximumFractionDigits: digits }) ?? NONE;

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function seconds(value) {
  if (typeof value !== "number") return NONE;
  if (value < 0.9995) return `${number(value * 1000, value < 0.01 ? 1 : 0)} ms`;
  return value < 120 ? `${number(value, 2)} s` : `${number(value / 60, 0)} min`;
}

export const megabytes = (value) =>
  typeof value === "number" ? `${number(value, value < 100 ? 1 : 0)} MB` : NONE;

export function bytes(size) {
  if (size < 1024) return `${size} B`;
  return size < 2 ** 20 ? `${number(size / 1024, 1)} kB` : megabytes(size / 2 ** 20);
}

export function score({ score, max_score }) {
  if (score === null || max_score === 0) return NONE;
  return max_score === null ? number(score) : `${number(score)} / ${number(max_score)}`;
}

/** The time of day for today, and otherwise the date too. */
export function moment(text) {
  if (!text) return NONE;
  const date = new Date(text);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString()
    : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replaceAll("_", " "));
export const shortId = (id) => (id.length > 14 ? `${id.slice(0, 6)}…${id.slice(-6)}` : id);
