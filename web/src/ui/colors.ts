/** Chooses colours by name. Their values are in style/theme.css, once for each theme. */

const WHEEL = [
  "blue",
  "teal",
  "violet",
  "green",
  "orange",
  "sky",
  "pink",
  "lime",
  "indigo",
  "amber",
] as const;

export type Color =
  | (typeof WHEEL)[number]
  | "red"
  | "grey"
  | "mist"
  | "accent"
  | "text"
  | "muted"
  | "line"
  | "surface"
  | "sunken"
  | "on-color";

const CAUSES = new Map<string, Color>([
  ["host", "orange"],
  ["wait", "red"],
  ["blocking-copy", "pink"],
  ["allocation", "violet"],
  ["compile", "indigo"],
  ["first-launch", "sky"],
  ["launch-latency", "amber"],
  ["queued", "lime"],
  ["stream-wait", "blue"],
  ["start-up", "grey"],
  ["exit", "mist"],
  ["unknown", "mist"],
  ["kernpath", "grey"],
]);

const STALLS = new Map<string, Color>([
  ["selected", "green"],
  ["not_selected", "lime"],
  ["long_scoreboard", "red"],
  ["short_scoreboard", "orange"],
  ["lg_throttle", "pink"],
  ["mio_throttle", "amber"],
  ["barrier", "violet"],
  ["wait", "blue"],
  ["math_pipe_throttle", "teal"],
  ["branch_resolving", "sky"],
  ["imc_miss", "indigo"],
  ["other", "grey"],
]);

/** The same for a name in every tab and every trace. */
export function nameColor(name: string): Color {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  return WHEEL[hash % WHEEL.length] ?? "blue";
}

export function causeColor(cause: string): Color {
  return CAUSES.get(cause) ?? nameColor(cause);
}

export function stallColor(reason: string): Color {
  return STALLS.get(reason) ?? nameColor(reason);
}

/** For an element's style. */
export function css(color: Color): string {
  return `var(--${color})`;
}
