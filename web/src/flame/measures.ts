/** What a flame graph can be of, and how each is read from a report. */
import { shortName } from "../data/names";
import { type IdleRow, readReport, type TreeRow } from "../data/reports";
import type { Manifest } from "../data/trace";
import { causeColor } from "../ui/colors";
import * as format from "../ui/format";
import { FRAME_COLORS, type Leaf } from "./tree";

/** The counters that add up over launches, as docs/counters.md has them. The others are means. */
const ADDS_UP = /\.(sum|avg|min|max|peak_sustained_active|peak_sustained_elapsed)$/;
const DURATION = "gpu__time_duration.sum";

export interface Measure {
  id: string;
  title: string;
  /** The report that it is read from. */
  view: "tree" | "idle" | "memory";
  isCounter?: boolean;

  /** Of a frame's width. */
  format(width: number): string;
  leaves(): Promise<Leaf[]>;
}

function workLeaf({ name, stack }: TreeRow, width: number | null, isEstimated = false): Leaf {
  const whole = name ?? "unnamed";
  return {
    stack,
    tip: { label: shortName(whole), whole, color: FRAME_COLORS.work.color },
    width,
    isEstimated,
  };
}

function idleLeaf({ cause, stack, total_ns, estimated }: IdleRow): Leaf {
  const tip = { label: cause, whole: cause, color: causeColor(cause) };
  return { stack, tip, width: total_ns, isEstimated: estimated };
}

async function treeLeaves(toLeaf: (row: TreeRow) => Leaf): Promise<Leaf[]> {
  return (await readReport("tree"))?.rows.map(toLeaf) ?? [];
}

async function loopIdleLeaves(): Promise<Leaf[]> {
  const rows = (await readReport("idle"))?.rows ?? [];
  return rows.filter(({ cause }) => cause !== "start-up" && cause !== "exit").map(idleLeaf);
}

async function startUpLeaves(): Promise<Leaf[]> {
  return (await readReport("idle"))?.start_up?.map(idleLeaf) ?? [];
}

async function memoryLeaves(): Promise<Leaf[]> {
  const rows = (await readReport("memory"))?.rows ?? [];
  return rows.map(({ kind, stack, live_bytes }) => ({
    stack,
    tip: { label: `${kind} memory`, whole: `${kind} memory`, color: FRAME_COLORS.work.color },
    width: live_bytes,
    isEstimated: false,
  }));
}

function counterMeasure(name: string): Measure {
  const value = (row: TreeRow, counter = name) => row.counters?.[counter] ?? null;
  const meanLeaf = (row: TreeRow) => {
    const mean = value(row);
    return mean === null ? workLeaf(row, null) : { ...workLeaf(row, value(row, DURATION)), mean };
  };
  const addsUp = ADDS_UP.test(name);
  return {
    id: name,
    title: name,
    view: "tree",
    isCounter: true,
    format: addsUp ? format.real : format.duration,
    leaves: () => treeLeaves(addsUp ? (row) => workLeaf(row, value(row)) : meanLeaf),
  };
}

/** The first is GPU time. */
export async function listMeasures({ processes }: Manifest): Promise<[Measure, ...Measure[]]> {
  const rows = (await readReport("tree"))?.rows ?? [];
  const counters = new Set(rows.flatMap((row) => Object.keys(row.counters ?? {})));
  // With a timeline, only a row's samples can be estimates.
  const isTimed = processes.every((process) => process.has_timeline || !process.kernels);
  const time = (row: TreeRow) => workLeaf(row, row.total_ns, row.estimated && !isTimed);
  const samples = (row: TreeRow) => workLeaf(row, row.samples, row.estimated);
  const runs = (row: TreeRow) => workLeaf(row, row.count);
  return [
    {
      id: "gpu",
      title: "GPU time",
      format: format.duration,
      view: "tree",
      leaves: () => treeLeaves(time),
    },
    {
      id: "idle",
      title: "Idle time without start-up and exit",
      format: format.duration,
      view: "idle",
      leaves: loopIdleLeaves,
    },
    {
      id: "start-up",
      title: "Idle time of start-up",
      format: format.duration,
      view: "idle",
      leaves: startUpLeaves,
    },
    {
      id: "samples",
      title: "PC samples",
      format: format.count,
      view: "tree",
      leaves: () => treeLeaves(samples),
    },
    {
      id: "count",
      title: "Kernels and copies",
      format: format.count,
      view: "tree",
      leaves: () => treeLeaves(runs),
    },
    {
      id: "memory",
      title: "Memory live at the end",
      format: format.bytes,
      view: "memory",
      leaves: memoryLeaves,
    },
    ...[...counters].sort().map(counterMeasure),
  ];
}
