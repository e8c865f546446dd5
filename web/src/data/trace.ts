/** What the page knows of a trace as a whole. docs/page-data.md has the meaning of each key. */
import { readOnce } from "./resources";

export interface Warning {
  id: string;
  message: string;
}

export interface Frame {
  function: string | null;
  file: string | null;
  line: number | null;
  module: string | null;
  offset: number | null;
  inferred: boolean;
  inlined: boolean;
  kind: string;
  /** Whether folding keeps it. */
  shown: boolean;
}

export interface Process {
  process: string;
  host: string | null;
  pid: number | null;
  rank: number | null;
  command: string | null;
  from_ns: number;
  to_ns: number;
  kernels: number | null;
  gpu_total_ns: number | null;
  has_timeline: boolean;
}

export interface Manifest {
  version: string;
  trace: string;
  base: string | null;
  base_time: string | null;
  complete: boolean;
  warnings: Warning[];
  status: string;
  filter: string | null;
  from_ns: number;
  to_ns: number;
  root_ns: number;
  levels: number;
  focus_ns: number;
  views: string[];
  summaries: Record<string, string>;
  devices: { name: string | null; host: string | null }[];
  processes: Process[];
  left_out: string[];
}

/** For each process, the summed time of its GPU work in each bucket. */
export interface Activity {
  from_ns: number;
  bucket_ns: number;
  busy_ns: (number[] | null)[];
}

/** By file, then by line number. */
export type SourceText = Map<string, Map<number, string>>;

export async function readManifest(): Promise<Manifest> {
  const manifest = await readOnce<Manifest>("manifest");
  if (!manifest) throw new Error("This page holds no trace. Make it again with kernpath export.");
  return manifest;
}

export async function readActivity(): Promise<Activity> {
  return (await readOnce<Activity>("overview")) ?? { from_ns: 0, bucket_ns: 1, busy_ns: [] };
}

export async function readSourceText(): Promise<SourceText> {
  const source = await readOnce<{ files: { file: string; lines: [number, string][] }[] }>("source");
  return new Map(source?.files.map(({ file, lines }) => [file, new Map(lines)]));
}

export function processName({ rank, pid }: Pick<Process, "rank" | "pid">): string {
  if (rank !== null) return `rank ${rank}`;
  return pid === null ? "process" : `pid ${pid}`;
}
