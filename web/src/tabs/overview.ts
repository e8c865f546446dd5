/** The first tab: whether the trace is whole, its totals, what to fix, and where the time went. */
import { type Cost, type IdleReport, readReport, readTotals } from "../data/reports";
import { type Manifest, readActivity } from "../data/trace";
import { activityChart, totalActivity } from "../ui/activity";
import { causeColor, type Color, nameColor } from "../ui/colors";
import { type Child, el, link, titled } from "../ui/dom";
import * as format from "../ui/format";
import { frameLabel, frameText, ownLine } from "../ui/frames";
import { largest, sum } from "../ui/numbers";
import { address, type Tab } from "../ui/route";
import { bar, card, kernelName, later, notice, remarks, statusTone, swatch } from "../ui/widgets";
import { findings } from "./findings";
import { totals } from "./totals";

const TOP_ROWS = 8;

function introduction(manifest: Manifest): Child {
  const { processes, devices, base_time } = manifest;
  const most = largest(processes, (process) => process.kernels);
  const main = processes.find((process) => process.kernels === most) ?? processes[0];
  const hosts = [...new Set(processes.flatMap((process) => process.host ?? []))];
  const models = [...new Set(devices.flatMap((device) => device.name ?? []))].join(", ");
  const started = base_time && new Date(Number(base_time) / 1e6);
  const circumstances = [
    devices.length > 1 ? `${devices.length} devices: ${models}` : models,
    hosts.length > 1 ? format.plural(hosts.length, "host") : hosts[0],
    started && started.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  ];
  const command = main?.command ?? manifest.trace;
  return el(
    "header",
    "introduction",
    titled(el("h1", "name", command), command),
    el("p", "muted", circumstances.filter(Boolean).join("  ·  ")),
  );
}

function completeness(manifest: Manifest): Child {
  return [
    el("p", `status ${statusTone(manifest)}`, format.capitalized(manifest.status)),
    manifest.filter && notice("warning", `This page shows only \`${manifest.filter}\`.`, "filter"),
    manifest.warnings.map(({ id, message }) => notice("warning", message, id)),
    manifest.left_out.map((sentence) => notice("note", sentence, "left out")),
  ];
}

async function activity(manifest: Manifest): Promise<Child> {
  const data = await readActivity();
  const buckets = totalActivity(data);
  if (!buckets.some(Boolean)) return null;
  const times = [manifest.from_ns, manifest.to_ns].map((ns) => el("span", "", format.duration(ns)));
  const peak = format.share(largest(buckets, (ns) => ns) / data.bucket_ns);
  const scale = el("span", "", `at the top, summed GPU time is ${peak} of wall time`);
  return card(
    "GPU work over time",
    link("", address("timeline"), "Open the timeline"),
    link(
      "activity-link",
      address("timeline"),
      activityChart(manifest, data, buckets),
      el("div", "axis", times[0], scale, times[1]),
    ),
  );
}

interface Entry extends Cost {
  label: Child;
  color: Color;
  address: string;
}

function ranking(entries: Entry[], whenEmpty: string): Child {
  if (!entries.length) return el("p", "nothing", whenEmpty);
  const most = largest(entries, (entry) => entry.share);
  const line = (entry: Entry) =>
    link(
      "",
      entry.address,
      el("span", "what", entry.label),
      bar({ share: (entry.share ?? 0) / most, color: entry.color }),
      el("span", "number", format.estimate(format.duration(entry.total_ns), entry.estimated)),
      el("span", "number muted", entry.share === null ? "" : format.share(entry.share)),
    );
  return el("div", "ranking", entries.map(line));
}

/** Busy time and each cause of idle time, as parts of the recorded time of all devices. */
function timeEntries({ devices = [], by_cause = [] }: IdleReport): Entry[] {
  const busy = sum(devices, (device) => device.busy_ns);
  const whole = busy + sum(devices, (device) => device.idle_ns);
  const entry = (name: string, meaning: string, color: Color, total_ns: number | null) => ({
    label: [swatch(color), el("b", "", name), el("span", "muted", meaning)],
    color,
    total_ns,
    share: total_ns === null ? null : total_ns / whole,
  });
  const causes = by_cause.map(({ cause, meaning, total_ns, estimated }) => ({
    ...entry(cause, meaning, causeColor(cause), total_ns),
    estimated,
    address: address("tables", { view: "idle", find: cause === "start-up" ? null : cause }),
  }));
  const work = entry("busy", "a kernel, copy or fill ran", "teal", busy);
  return whole ? [{ ...work, estimated: false, address: address("flame") }, ...causes] : [];
}

async function busyAndIdle(manifest: Manifest): Promise<Child> {
  const report = await readReport("idle");
  const entries = report ? timeEntries(report) : [];
  const segments = entries.map(({ share, color, label }) => ({
    share: share ?? 0,
    color,
    describe: () => el("span", "what", label, format.share(share)),
  }));
  return [
    entries.length > 0 && el("div", "time-split", bar(...segments)),
    ranking(entries, "Not measured: the trace has no timeline of a device."),
    entries.length > 0 && remarks(manifest, report),
  ];
}

async function topKernels(): Promise<Child> {
  const rows = (await readTotals())?.by_name ?? [];
  const entries = rows.slice(0, TOP_ROWS).map((row) => ({
    ...row,
    label: kernelName(row.name),
    color: nameColor(row.name),
    address: address("flame", { find: row.name }),
  }));
  return ranking(entries, "No kernel or copy was recorded.");
}

async function topLines(): Promise<Child> {
  const rows = (await readTotals())?.by_line ?? [];
  const entries = rows.slice(0, TOP_ROWS).map((row): Entry => {
    const frame = ownLine(row.stack);
    const find = frame ? frameText(frame) : null;
    return {
      ...row,
      label: frameLabel(frame),
      color: "accent",
      address: address("flame", { find }),
    };
  });
  return ranking(entries, "No call path was recorded.");
}

export const overviewTab: Tab = {
  id: "overview",
  title: "Overview",
  render({ manifest }) {
    return [
      introduction(manifest),
      completeness(manifest),
      totals(manifest),
      later(readTotals().then((report) => remarks(manifest, report))),
      card("What to fix", el("span", "muted", "largest gain first"), later(findings(manifest))),
      later(activity(manifest)),
      card(
        "Busy and idle time",
        link("", address("flame", { of: "idle" }), "Idle time by line"),
        later(busyAndIdle(manifest)),
      ),
      el(
        "div",
        "columns",
        card(
          "GPU time by kernel",
          link("", address("tables", { view: "kernels" }), "All kernels"),
          later(topKernels()),
        ),
        card("GPU time by line", link("", address("flame"), "Flame graph"), later(topLines())),
      ),
    ];
  },
};
