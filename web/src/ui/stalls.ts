/** Bars of PC samples by stall reason. */
import type { Stalls } from "../data/reports";
import { stallColor } from "./colors";
import { el } from "./dom";
import * as format from "./format";
import { sum } from "./numbers";
import { withTooltip } from "./tooltip";
import { bar, swatch } from "./widgets";

/** The largest reason but `selected`, which is no stall. */
export function topStall(stalls: Stalls): string | undefined {
  return Object.keys(stalls).find((reason) => reason !== "selected");
}

/** `full` samples fill the bar; by default these do. */
export function stallBar(stalls: Stalls, full?: number): HTMLElement {
  const reasons = Object.entries(stalls);
  const total = sum(reasons, ([, samples]) => samples);
  const segments = reasons.map(([reason, samples]) => ({
    share: samples / (full ?? total),
    color: stallColor(reason),
  }));
  const rows = () =>
    reasons.map(([reason, samples]) => [
      el("span", "", swatch(stallColor(reason)), reason),
      el("span", "number", format.count(samples)),
      el("span", "number muted", format.share(samples / total)),
    ]);
  return withTooltip(bar(...segments), () => el("div", "breakdown", rows()));
}
