/** What changed since a base trace: the verdict of `kernpath diff`, and its rows. */
import { shortName } from "../data/names";
import { readOnce } from "../data/resources";
import type { Frame, Manifest, Warning } from "../data/trace";
import { type Child, el } from "../ui/dom";
import * as format from "../ui/format";
import { frameLabel, frameText, ownLine } from "../ui/frames";
import { largest } from "../ui/numbers";
import type { Tab } from "../ui/route";
import { type Column, table } from "../ui/table";
import { bar, card, emptyState, kernelName, notice } from "../ui/widgets";

interface Change {
  name?: string;
  base_name?: string | null;
  stack?: Frame[] | null;
  verdict: string | null;
  base_ns: number | null;
  new_ns: number | null;
  base_count: number | null;
  new_count: number | null;
  change: number | null;
  low: number | null;
  high: number | null;
}

const LISTS = { rows: "Kernels", by_line: "Lines", idle: "Idle time", copies: "Copies" };
const METRICS = { step: "A step", gpu: "GPU time", wall: "Wall time" };

interface Diff extends Record<keyof typeof LISTS, Change[]> {
  verdict: string | null;
  metric: keyof typeof METRICS;
  base_ns: number | null;
  new_ns: number | null;
  change: number | null;
  interval: [number, number] | null;
  noise: string | null;
  comparable: boolean;
  per: string;
  warnings: Warning[];
}

function signed(value: number | null, size: (value: number) => string): string {
  if (value === null) return format.NOT_MEASURED;
  return (value < 0 ? "−" : value > 0 ? "+" : "") + size(Math.abs(value));
}

function relative(change: number | null): string {
  return signed(change, (size) => `${(size * 100).toFixed(1)}%`);
}

function difference({ base_ns, new_ns }: Change): number | null {
  return base_ns === null || new_ns === null ? null : new_ns - base_ns;
}

function verdictCard(diff: Diff, { trace, base }: Manifest): Child {
  const longer = Math.max(diff.base_ns ?? 0, diff.new_ns ?? 0);
  const side = (name: string, ns: number | null, color: "grey" | "accent") => [
    el("span", "name", format.baseName(name)),
    bar({ share: (ns ?? 0) / longer, color }),
    el("span", "number", format.duration(ns)),
  ];
  const interval = diff.interval
    ? `95% interval ${diff.interval.map(relative).join(" to ")}`
    : "no interval";
  const verdict =
    diff.verdict === "same" ? "No clear change" : format.capitalized(diff.verdict ?? "no verdict");
  return el(
    "section",
    `card verdict ${diff.verdict ?? ""}`,
    el(
      "div",
      "",
      el("h3", "", METRICS[diff.metric]),
      el("h1", "", verdict),
      el("p", "", el("b", "", relative(diff.change)), el("span", "muted", `, ${interval}`)),
    ),
    el("div", "sides", side(base ?? "", diff.base_ns, "grey"), side(trace, diff.new_ns, "accent")),
  );
}

function subject({ name, base_name, stack }: Change): Child {
  if (name === undefined) return frameLabel(ownLine(stack));
  return [kernelName(name), base_name && el("span", "muted", ` was ${shortName(base_name)}`)];
}

function subjectText({ name, stack }: Change): string {
  const frame = ownLine(stack);
  return frame ? frameText(frame) : shortName(name ?? "");
}

/** A bar to the left for time gained, and to the right for time lost. */
function swing(row: Change, widest: number): Child {
  const ns = difference(row) ?? 0;
  const isNoise = row.verdict === "same";
  const gained = bar({ share: -ns / widest, color: isNoise ? "grey" : "green" });
  const lost = bar({ share: ns / widest, color: isNoise ? "grey" : "red" });
  return el(
    "span",
    "with-bar",
    el("span", "number", signed(ns, format.duration)),
    el("span", "swing", gained, lost),
  );
}

function columns(per: string, widest: number): Column<Change>[] {
  const amount = (
    title: string,
    value: (row: Change) => number | null,
    cell: (row: Change) => Child,
  ) => ({ title, kind: "amount", value, cell }) as const;
  const counts = (row: Change) =>
    `${format.count(row.base_count)} → ${format.count(row.new_count)}`;
  const verdict = (row: Change) => el("span", `tag ${row.verdict ?? ""}`, row.verdict);
  return [
    amount(`difference in a ${per}`, difference, (row) => swing(row, widest)),
    { title: "verdict", kind: "label", value: (row) => row.verdict, cell: verdict },
    amount(
      "change",
      (row) => row.change,
      (row) => relative(row.change),
    ),
    amount(
      "95% interval",
      (row) => row.low,
      (row) => `${relative(row.low)} to ${relative(row.high)}`,
    ),
    amount(
      "base",
      (row) => row.base_ns,
      (row) => format.duration(row.base_ns),
    ),
    amount(
      "new",
      (row) => row.new_ns,
      (row) => format.duration(row.new_ns),
    ),
    amount("count", (row) => row.new_count, counts),
    { title: "name", kind: "name", value: subjectText, cell: subject },
  ];
}

function changeTables(diff: Diff): Child {
  return Object.entries(LISTS).map(([key, title]) => {
    const rows = diff[key as keyof typeof LISTS];
    const widest = largest(rows, (row) => Math.abs(difference(row) ?? 0));
    const content = table({ columns: columns(diff.per, widest), rows, rowsAtFirst: 10 });
    return (
      rows.length > 0 &&
      card(title, el("span", "muted", format.plural(rows.length, "row")), content)
    );
  });
}

export const diffTab: Tab = {
  id: "diff",
  title: "Diff",
  applies: ({ base }) => base !== null,
  async render({ manifest }) {
    const diff = manifest.base === null ? null : await readOnce<Diff>("diff");
    if (!diff) {
      const what = "With one, this tab shows which kernels and lines got slower, and by how much.";
      return emptyState(
        "This page has no trace to compare with",
        what,
        "kernpath view --base before.kpath after.kpath",
      );
    }
    const noise =
      "The interval holds only the noise within each run. `kernpath diff` takes sets of runs.";
    return [
      verdictCard(diff, manifest),
      !diff.comparable && notice("error", "These runs are not comparable."),
      diff.warnings.map(({ id, message }) => notice("warning", message, id)),
      diff.noise === "within-runs" && notice("note", noise),
      changeTables(diff),
    ];
  },
};
