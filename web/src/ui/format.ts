/** Numbers and names as text, with the digits and units of the terminal's reports. */

export const NOT_MEASURED = "not measured";

type Format = (value: number | null) => string;

function nullable(format: (value: number) => string): Format {
  return (value) => (value === null ? NOT_MEASURED : format(value));
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

function scaled(whole: number, step: number, units: string[]): string {
  let value = Math.round(whole);
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const digits = unit === 0 || value >= 99.95 ? 0 : value < 9.995 ? 2 : 1;
  const number = value >= 999.5 ? grouped.format(Math.round(value)) : value.toFixed(digits);
  return `${number} ${units[unit] ?? ""}`;
}

export const count = nullable((value) => grouped.format(value));
export const duration = nullable((ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]));
export const bytes = nullable((size) =>
  scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]),
);
export const rate = nullable((value) =>
  scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]),
);

export const real = nullable((value) =>
  value < 999.5
    ? String(Number(value.toPrecision(3)))
    : scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]),
);

export const share = nullable((value) => {
  if (value <= 0 || value >= 1) return `${(value * 100).toFixed(0)}%`;
  return value < 0.001 ? "<0.1%" : `${(Math.min(value, 0.999) * 100).toFixed(1)}%`;
});

/** A time since the trace's start, with the digits that tell apart times `resolution` ns apart. */
export function instant(ns: number, resolution = 1): string {
  const digits = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(resolution))));
  const seconds = (ns / 1e9).toFixed(digits);
  return `${seconds.replace(/(?<=\.(?:\d{3})+)(?=\d)/g, "\u2009")} s`;
}

export function plural(number: number, one: string, many = `${one}s`): string {
  return `${count(number)} ${number === 1 ? one : many}`;
}

export function estimate(text: string, isEstimated: boolean): string {
  return isEstimated ? `≈ ${text}` : text;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Control characters but the tab, and those that reorder the text around them. */
const UNPRINTABLE = /[^\P{Cc}\t]|\p{Bidi_Control}/gu;

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}
