/** The small parts that several tabs share. */
import { shortName } from "../data/names";
import type { Report } from "../data/reports";
import type { Manifest } from "../data/trace";
import { type Color, css } from "./colors";
import { button, type Child, el, fill, percent, styled, titled } from "./dom";
import * as format from "./format";
import { withTooltip } from "./tooltip";

export function heading(title: string, explanation: Child, ...controls: Child[]): HTMLElement {
  const text = el("div", "", el("h1", "", title), el("p", "muted", explanation));
  return el("header", "heading", text, el("div", "controls", controls));
}

export function card(title: Child, aside: Child, ...content: Child[]): HTMLElement {
  return el("section", "card", el("header", "", el("h2", "", title), aside), content);
}

/** Says why there is nothing to show, and the command that would change that. */
export function emptyState(title: string, explanation: Child, command?: string): HTMLElement {
  const how = command && el("code", "command", command);
  return el("div", "empty", el("h2", "", title), el("p", "", explanation), how);
}

/** A sentence of kernpath's own, in which backquotes mark code. */
export function prose(text: string): Child {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", "", part) : part));
}

export function notice(
  tone: "note" | "warning" | "error",
  text: string,
  tag?: string,
): HTMLElement {
  return el("p", `notice ${tone}`, tag && el("span", "tag", tag), el("span", "", prose(text)));
}

export function statusTone({ complete, status }: Manifest): string {
  return !complete ? "bad" : status.startsWith("empty") ? "warning" : "good";
}

export function failure(error: unknown): HTMLElement {
  return notice("error", error instanceof Error ? error.message : String(error), "error");
}

/** The warnings and notes of reports, each once, but for the whole trace's: the overview has those. */
export function remarks(manifest: Manifest, ...reports: (Report<unknown> | null)[]): Child {
  const warnings = new Map(
    reports.flatMap((report) => report?.warnings ?? []).map(({ id, message }) => [id, message]),
  );
  for (const { id } of manifest.warnings) warnings.delete(id);
  return [
    [...warnings].map(([id, message]) => notice("warning", message, id)),
    reports.map((report) => report?.note && notice("note", report.note)),
  ];
}

/** Holds the place of content that is still being worked out. */
export function later(content: Promise<Child>): HTMLElement {
  const holder = el("div", "later");
  holder.ariaBusy = "true";
  void content.catch(failure).then((children) => (fill(holder, children).ariaBusy = "false"));
  return holder;
}

export function facts(pairs: [string, Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value);
  return el(
    "dl",
    "facts",
    known.map(([name, value]) => [el("dt", "", name), el("dd", "", value)]),
  );
}

export function kernelName(whole: string): HTMLElement {
  return titled(el("span", "name", shortName(whole)), whole);
}

export function swatch(color: Color): HTMLElement {
  return styled(el("i", "swatch"), { background: css(color) });
}

export function legend(entries: { color: Color; label: string }[]): HTMLElement {
  return el(
    "div",
    "legend",
    entries.map(({ color, label }) => el("span", "", swatch(color), label)),
  );
}

export interface Segment {
  share: number;
  color: Color;
  describe?: () => Child;
}

/** The shares are of the bar's whole width. */
export function bar(...segments: Segment[]): HTMLElement {
  const parts = segments.map(({ share, color, describe }) => {
    const part = styled(el("i"), { width: percent(Math.min(share, 1)), background: css(color) });
    return share > 0 && (describe ? withTooltip(part, describe) : part);
  });
  return el("span", "bar", parts);
}

export function shareWithBar(share: number): Child {
  const number = el("span", "number", format.share(share));
  return el("span", "with-bar", number, bar({ share, color: "accent" }));
}

export function searchBox(hint: string, text: string, onInput: (text: string) => void) {
  const input = Object.assign(el("input"), { type: "search", placeholder: hint, value: text });
  input.ariaLabel = hint;
  input.spellcheck = false;
  input.addEventListener("input", () => onInput(input.value));
  return input;
}

export function toggle(label: string, isOn: boolean, onChange: (isOn: boolean) => void) {
  const input = Object.assign(el("input"), { type: "checkbox", checked: isOn });
  input.addEventListener("change", () => onChange(input.checked));
  return el("label", "toggle", input, label);
}

/** Buttons of which one is pressed. `onChoice` also hears of the first. */
export function choices<T>(
  className: string,
  options: T[],
  first: T,
  label: (option: T) => Child,
  onChoice: (option: T) => void,
): HTMLElement {
  const buttons = options.map((option) => button("", label(option), () => choose(option)));
  function choose(chosen: T): void {
    buttons.forEach((each, i) => (each.ariaPressed = String(options[i] === chosen)));
    onChoice(chosen);
  }
  choose(first);
  return el("div", className, buttons);
}
