/** The reports, with the keys that the page draws by name. The others reach it through schemas. */
import { readOnce } from "./resources";
import type { Frame, Warning } from "./trace";

export type ColumnType =
  | "count"
  | "duration"
  | "bytes"
  | "rate"
  | "label"
  | "instant"
  | "bool"
  | "share"
  | "real"
  | "text"
  | "kernel"
  | "json"
  | "stack"
  | "regions"
  | "dimensions"
  | "stalls"
  | "counters";

export interface SchemaColumn {
  key: string;
  type: ColumnType;
  title: string | null;
  use: "always" | "room" | "set" | "varied" | "full" | "below";
  bar: boolean;
}

export interface Schema {
  nouns: string | null;
  /** What to say under rows that hold estimates. */
  estimates: string | null;
  leads: boolean;
  columns: SchemaColumn[];
}

export type Row = Record<string, unknown>;
export type Stalls = Record<string, number>;

export interface Report<R = Row> {
  view: string;
  note?: string;
  warnings: Warning[];
  /** By the key of each list of rows. */
  schemas: Record<string, Schema>;
  rows: R[];
}

export interface ProcessTotals {
  wall_ns: number | null;
  gpu_busy_ns: number | null;
  busy_share: number | null;
  kernels: number | null;
  launches: number | null;
}

export interface Cost {
  share: number | null;
  total_ns: number | null;
  estimated: boolean;
}

export interface Finding {
  id: string;
  title: string;
  stack: Frame[] | null;
  kernel: string | null;
  gain_ns: number | null;
  step_gain_ns: number | null;
  share: number | null;
  upper_bound: boolean;
  evidence: string;
  advice: string;
  confirm: string | null;
}

export interface TreeRow extends Cost {
  name: string | null;
  stack: Frame[] | null;
  count: number | null;
  samples: number | null;
  counters: Record<string, number | null> | null;
}

export interface IdleRow extends Cost {
  cause: string;
  stack: Frame[] | null;
}

export interface IdleReport extends Report<IdleRow> {
  start_up?: IdleRow[];
  by_cause?: (Cost & { cause: string; meaning: string })[];
  devices?: { busy_ns: number; idle_ns: number }[];
}

export interface StepShape {
  count: number;
  median_ns: number | null;
  busy_share: number | null;
  rank: number | null;
  pid: number | null;
}

export interface MemoryReport
  extends Report<{ kind: string; live_bytes: number | null; stack: Frame[] | null }> {
  totals?: { device: number | null; peak_bytes: number | null; capacity_bytes: number | null }[];
}

export interface SampledRow {
  kernel: string;
  file: string | null;
  line: number | null;
  samples: number;
  share: number;
  stalls: Stalls;
  estimated: boolean;
}

export interface SampledInstruction extends SampledRow {
  cubin: string | null;
  offset: number | null;
  sass: string | null;
}

export interface StallReason {
  name: string;
  meaning: string;
  cure: string | null;
}

export interface RooflineRow {
  name?: string;
  stack?: Frame[];
  total_ns: number | null;
  share: number | null;
  bound: string | null;
  peak_share: number | null;
  precision: string | null;
  flops_per_second: number | null;
  bytes_per_second: number | null;
  peak_bytes_per_second: number | null;
  intensity: number | null;
  by_precision: Record<string, { peak_flops_per_second: number | null } | undefined> | null;
}

export interface RankRow {
  process: string;
  rank: number | null;
  pid: number | null;
  comm_ns: number | null;
  wait_ns: number | null;
  transfer_ns: number | null;
  unmatched_ns: number | null;
  straggler: number | null;
  estimated: boolean;
}

interface Reports {
  summary: Report<ProcessTotals> & {
    by_name?: (Cost & { name: string })[];
    by_line?: (Cost & { stack: Frame[] | null })[];
  };
  findings: Report<Finding>;
  tree: Report<TreeRow>;
  idle: IdleReport;
  steps: Report<StepShape>;
  memory: MemoryReport;
  lines: Report<SampledRow & { source: string | null }>;
  instructions: Report<SampledInstruction>;
  stalls: Report<StallReason>;
  roofline: Report<RooflineRow> & { lines?: RooflineRow[] };
  ranks: Report<RankRow>;
}

/** Null if the trace can have no rows for it. */
export function readReport<View extends keyof Reports>(view: View): Promise<Reports[View] | null>;
export function readReport(view: string): Promise<Report | null>;
export function readReport(view: string): Promise<unknown> {
  return readOnce(`report/${view}`);
}

/** The summary, as soon as it can be had. It may lack the busy times. */
export async function readTotals(): Promise<Reports["summary"] | null> {
  return (await readOnce<Reports["summary"]>("totals")) ?? readReport("summary");
}

/** `part` is "rows", or another key of the report's schemas. */
export function rowsOf(report: Report<unknown>, part: string): Row[] {
  return (report as unknown as Record<string, Row[] | undefined>)[part] ?? [];
}
