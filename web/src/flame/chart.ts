/** Draws a tree as rows of frames, callers above what they call. */
import { css } from "../ui/colors";
import { button, type Child, el, percent, styled } from "../ui/dom";
import * as format from "../ui/format";
import { hideTooltip, withTooltip } from "../ui/tooltip";
import type { Measure } from "./measures";
import { type FlameNode, matches } from "./tree";

const ROW_HEIGHT = 26;
/** Of the chart's width. Narrower frames appear on zooming in. */
const LEAST_SHARE = 0.0007;

export interface Chart {
  root: FlameNode;
  /** It fills the width. */
  focus: FlameNode;
  measure: Measure;
  query: string;
  onZoom: (node: FlameNode) => void;
}

export function amountOf(node: FlameNode, measure: Measure): string {
  const width = format.estimate(measure.format(node.width), node.isEstimated);
  return node.weighted === null
    ? width
    : `mean ${format.real(node.weighted / node.width)} over ${width}`;
}

function describe(node: FlameNode, { root, measure }: Chart): Child {
  const rest = node.whole.startsWith(node.label) ? node.whole.slice(node.label.length) : node.whole;
  return [
    el("div", "name", node.label),
    el(
      "div",
      "",
      el("b", "", amountOf(node, measure)),
      `  ·  ${format.share(node.width / root.width)} of all`,
    ),
    el("div", "muted whole", rest),
  ];
}

function frame(node: FlameNode, chart: Chart, depth: number, left: number, share: number) {
  const text = share > 0.015 && [
    el("span", "", node.label),
    share > 0.12 && el("small", "", amountOf(node, chart.measure)),
  ];
  const element = button("frame", text, () => {
    hideTooltip();
    chart.onZoom(node);
  });
  if (chart.query) element.classList.add(matches(node, chart.query) ? "match" : "faded");
  styled(element, {
    left: percent(left),
    width: percent(share),
    top: `${depth * ROW_HEIGHT}px`,
    background: css(node.color),
  });
  return withTooltip(element, () => describe(node, chart));
}

export function drawChart(chart: Chart): HTMLElement {
  const callers: FlameNode[] = [];
  for (let node = chart.focus.parent; node; node = node.parent) callers.unshift(node);
  const frames = callers.map((node, depth) => frame(node, chart, depth, 0, 1));
  for (const caller of frames) caller.classList.add("caller");
  let rows = 0;

  function place(node: FlameNode, depth: number, left: number): void {
    const share = node.width / chart.focus.width;
    if (share < LEAST_SHARE) return;
    frames.push(frame(node, chart, depth, left, share));
    rows = Math.max(rows, depth + 1);
    for (const child of [...node.children.values()].sort((a, b) => b.width - a.width)) {
      place(child, depth + 1, left);
      left += child.width / chart.focus.width;
    }
  }
  place(chart.focus, callers.length, 0);
  return styled(el("div", "flame", frames), { height: `${rows * ROW_HEIGHT}px` });
}
