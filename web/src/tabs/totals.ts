/** The overview's row of large numbers. */
import { readReport, readTotals } from "../data/reports";
import { type Manifest, processName } from "../data/trace";
import { type Child, el } from "../ui/dom";
import * as format from "../ui/format";
import { largest, sum, sumMeasured } from "../ui/numbers";
import { later } from "../ui/widgets";

function figure(text: string, remark: string): Child {
  const value = el("div", text === format.NOT_MEASURED ? "value unknown" : "value", text);
  return [value, el("div", "muted", remark)];
}

async function processTotals() {
  return (await readTotals())?.rows ?? [];
}

async function wallTime(): Promise<Child> {
  const rows = await processTotals();
  const remark =
    rows.length > 1
      ? `the longest of ${rows.length} processes`
      : rows.length
        ? "of the process"
        : "";
  return figure(format.duration(largest(rows, (row) => row.wall_ns) || null), remark);
}

async function busyTime(): Promise<Child> {
  const rows = (await readReport("summary"))?.rows ?? [];
  const shares = rows.flatMap((row) => row.busy_share ?? []).sort((a, b) => a - b);
  const range = new Set([shares[0], shares.at(-1)].map((share) => format.share(share ?? null)));
  const remark = shares.length ? `${[...range].join(" to ")} of wall time` : "";
  const busy = format.duration(sumMeasured(rows, (row) => row.gpu_busy_ns));
  return figure(busy, shares.length > 1 ? `in all; ${remark}` : remark);
}

async function kernelCount(): Promise<Child> {
  const rows = await processTotals();
  const launches = sum(rows, (row) => row.launches);
  const kernels = format.count(sumMeasured(rows, (row) => row.kernels));
  return figure(kernels, `from ${format.plural(launches, "launch", "launches")}`);
}

async function stepTime({ processes }: Manifest): Promise<Child> {
  const shapes = (await readReport("steps"))?.rows ?? [];
  const most = largest(shapes, (shape) => shape.count);
  const usual = shapes.find((shape) => shape.count === most);
  if (!usual) return figure(format.NOT_MEASURED, "no loop was found");
  const whose = processes.length > 1 ? ` in ${processName(usual)}` : "";
  const remark = `${format.plural(most, "step")}${whose}, GPU busy ${format.share(usual.busy_share)}`;
  return figure(format.duration(usual.median_ns), remark);
}

async function peakMemory(): Promise<Child> {
  const devices =
    (await readReport("memory"))?.totals?.filter(({ device }) => device !== null) ?? [];
  const most = largest(devices, (total) => total.peak_bytes);
  const fullest = devices.find((total) => total.peak_bytes === most);
  if (!fullest) return figure(format.NOT_MEASURED, "no allocation was recorded");
  const capacity =
    fullest.capacity_bytes === null ? "" : `of ${format.bytes(fullest.capacity_bytes)}`;
  return figure(
    format.bytes(most),
    devices.length > 1 ? `${capacity} in the largest process` : capacity,
  );
}

export function totals(manifest: Manifest): HTMLElement {
  const total = (title: string, content: Promise<Child>) =>
    el("div", "total", el("h3", "", title), later(content));
  return el(
    "section",
    "totals",
    total("Wall time", wallTime()),
    total("GPU busy", busyTime()),
    total("Kernels", kernelCount()),
    total("Median step", stepTime(manifest)),
    total("Peak GPU memory", peakMemory()),
  );
}
