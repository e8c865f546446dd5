/** The overlay that lists the keys. */
import { button, type Child, el } from "./dom";

type Binding = [keys: string[], effect: string];

const EVERYWHERE: Binding[] = [
  [["1", "…", "8"], "Go to a tab"],
  [["/"], "Search"],
  [["T"], "Light or dark"],
  [["?"], "This help"],
];

const FLAME_GRAPH: Binding[] = [
  [["click"], "Zoom to a frame"],
  [["Esc"], "Zoom out"],
];

export const TIMELINE_KEYS: Binding[] = [
  [["W", "S"], "Zoom in and out at the pointer"],
  [["A", "D"], "Pan"],
  [["wheel"], "Zoom; over the names, scroll"],
  [["Shift", "drag"], "Pan"],
  [["drag"], "Select a range, and sum it"],
  [["click"], "Show a kernel, call or gap"],
  [[",", "."], "Previous and next on its track"],
  [["F"], "Fit the selection"],
  [["0"], "Fit the whole trace"],
  [["Esc"], "Select nothing"],
];

export function keyList(bindings: Binding[]): HTMLElement {
  const key = (name: string) => el(name === "…" ? "span" : "kbd", "", name);
  const row = ([keys, effect]: Binding) =>
    el("div", "", el("dt", "", keys.map(key)), el("dd", "", effect));
  return el("dl", "keys", bindings.map(row));
}

export function helpDialog(version: string): HTMLDialogElement {
  const section = (title: string, bindings: Binding[]): Child => [
    el("h3", "", title),
    keyList(bindings),
  ];
  const dialog: HTMLDialogElement = el(
    "dialog",
    "help",
    el(
      "header",
      "",
      el("h2", "", "Keys"),
      button("button", "Close", () => dialog.close()),
    ),
    el(
      "div",
      "columns",
      el("div", "", section("Timeline", TIMELINE_KEYS)),
      el("div", "", section("Everywhere", EVERYWHERE), section("Flame graph", FLAME_GRAPH)),
    ),
    el(
      "footer",
      "muted",
      el("span", "", "≈ marks an estimate, and – what was not measured."),
      `kernpath ${version}`,
    ),
  );
  return dialog;
}
