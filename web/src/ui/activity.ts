/** A chart of how much GPU work ran when. */
import type { Activity, Manifest } from "../data/trace";
import { svg } from "./dom";
import { largest, sum } from "./numbers";

/** So that a brief burst in a long trace still shows. */
const LEAST_HEIGHT = 0.03;

/** The GPU time of all processes in each bucket. */
export function totalActivity({ busy_ns }: Activity): number[] {
  const length = largest(busy_ns, (buckets) => buckets?.length ?? 0);
  return Array.from({ length }, (_, i) => sum(busy_ns, (buckets) => buckets?.[i] ?? 0));
}

/** Spans the whole timeline. `full` ns of work in a bucket reach the top. */
export function activityChart(
  manifest: Manifest,
  activity: Activity,
  buckets: number[],
  full = largest(buckets, (ns) => ns),
): SVGElement {
  const place = (ns: number) => (ns - activity.from_ns) / activity.bucket_ns;
  const left = place(manifest.from_ns);
  const height = (ns: number) => (ns ? Math.max(LEAST_HEIGHT, Math.min(ns / full, 1)) : 0);
  const outline = buckets.map((ns) => `V${(1 - height(ns)).toFixed(3)}h1`).join("");
  return svg(
    "svg",
    {
      class: "activity",
      viewBox: `${left} 0 ${place(manifest.to_ns) - left} 1`,
      preserveAspectRatio: "none",
    },
    svg("path", { d: `M0 1${outline}V1z` }),
  );
}
