/** The panel for a range of time: the events of the open processes that start in it, by name. */
import { isServed, read } from "../data/resources";
import { processName } from "../data/trace";
import { button, type Child, el } from "../ui/dom";
import * as format from "../ui/format";
import { groupBy, sum } from "../ui/numbers";
import { type Column, table } from "../ui/table";
import { kernelName, later, notice } from "../ui/widgets";
import type { Layer, Piece } from "./layer";
import type { Model } from "./model";
import type { Group } from "./rows";
import { spansStartingIn, type Track } from "./tile";
import type { Range } from "./viewport";

interface Total {
  kind: string;
  name: string;
  count: number;
  total_ns: number;
}

interface Totals {
  rows: Total[];
  /** About how many events a file has only in buckets. */
  merged: number;
}

const KINDS = new Map([
  ["work", "GPU work"],
  ["gaps", "Idle time"],
  ["calls", "API calls"],
  ["regions", "Regions"],
]);

const ESTIMATED_CAUSES = ["kernpath", "requests"];

const COLUMNS: Column<Total>[] = [
  {
    title: "total",
    kind: "amount",
    value: (row) => row.total_ns,
    cell: (row) => format.duration(row.total_ns),
  },
  {
    title: "count",
    kind: "amount",
    value: (row) => row.count,
    cell: (row) => format.count(row.count),
  },
  { title: "name", kind: "name", value: (row) => row.name, cell: (row) => kernelName(row.name) },
];

function combine(rows: Total[]): Total[] {
  const combined = [...groupBy(rows, ({ kind, name }) => `${kind} ${name}`).values()].flatMap(
    (same) =>
      same[0]
        ? {
            ...same[0],
            count: sum(same, (row) => row.count),
            total_ns: sum(same, (row) => row.total_ns),
          }
        : [],
  );
  return combined.sort((a, b) => b.total_ns - a.total_ns);
}

function sumTrack({ tile, from, to }: Piece, track: Track): Totals {
  const spans = spansStartingIn(tile, track, from, to);
  const rows = spans.map(({ name, start, end }) => ({
    kind: track.kind,
    name,
    count: 1,
    total_ns: end - start,
  }));
  const bucket = (time: number) => Math.max(0, (time - tile.from_ns) / tile.bucket_ns);
  const counts = track.buckets?.count?.slice(Math.floor(bucket(from)), Math.ceil(bucket(to)));
  return { rows: combine(rows), merged: sum(counts ?? [], (count) => count) };
}

async function sumLayer(layer: Layer, { start, end }: Range): Promise<Totals[]> {
  const parts: Totals[] = [];
  for (let time = start; time < end; ) {
    const piece = await layer.finest(time);
    if (!piece) break;
    const part = { ...piece, from: time, to: Math.min(end, piece.to) };
    for (const track of piece.tile.tracks.values()) parts.push(sumTrack(part, track));
    time = part.to;
  }
  return parts;
}

async function sumGroup(group: Group, range: Range): Promise<Totals[]> {
  if (!isServed)
    return (await Promise.all(group.layers.map((layer) => sumLayer(layer, range)))).flat();
  const answer = await read<{ rows: Total[] }>(
    `selection/${group.index}/${range.start}/${range.end}`,
  );
  return [{ rows: answer?.rows ?? [], merged: 0 }];
}

async function totalsIn(groups: Group[], range: Range): Promise<Child> {
  const parts = (await Promise.all(groups.map((group) => sumGroup(group, range)))).flat();
  const byKind = groupBy(combine(parts.flatMap((part) => part.rows)), (row) => row.kind);
  const merged = sum(parts, (part) => part.merged);
  const sections = [...KINDS].flatMap(([kind, title]) => {
    const rows = byKind.get(kind);
    if (!rows) return [];
    // Calls and regions nest, so their sums mean nothing.
    const adds = kind === "work" || kind === "gaps";
    const total = adds && `: ${format.duration(sum(rows, (row) => row.total_ns))} summed`;
    const isEstimated = ({ name }: Total) => kind === "gaps" && ESTIMATED_CAUSES.includes(name);
    return el(
      "section",
      "",
      el("h3", "", title, total),
      table({ columns: COLUMNS, rows, isEstimated }),
    );
  });
  const lack = `These sums lack about ${format.count(merged)} events that this file has merged. \`kernpath view\` has them.`;
  return [
    merged > 0 && notice("warning", lack, "partial"),
    sections.length
      ? el("div", "sections", sections)
      : el("p", "nothing", "No event starts in this range."),
  ];
}

export function rangeDetails(model: Model, range: Range): Child {
  const groups = model.openGroups;
  const whose =
    model.groups.length > 1
      ? `, in ${groups.map(({ process }) => processName(process)).join(", ")}`
      : "";
  const scope = `what starts from ${format.instant(range.start)} to ${format.instant(range.end)}${whose}`;
  const zoom = button("quiet", "Zoom to it", () => model.view.fit(range));
  return [
    el(
      "header",
      "",
      el("h2", "", format.duration(range.end - range.start)),
      el("span", "muted name", scope),
      el("div", "links", zoom),
    ),
    later(totalsIn(groups, range)),
  ];
}
