/** Each kernel or launching line as a point under the GPU's roofs, on logarithmic axes. */
import { shortName } from "../data/names";
import { readReport, type RooflineRow } from "../data/reports";
import { type Color, css } from "../ui/colors";
import { type Child, el, fill, svg } from "../ui/dom";
import * as format from "../ui/format";
import { frameText, NO_PATH, ownLine } from "../ui/frames";
import { largest } from "../ui/numbers";
import { reportTable } from "../ui/report_table";
import type { Tab } from "../ui/route";
import { withTooltip } from "../ui/tooltip";
import { card, choices, emptyState, facts, heading, legend, notice, remarks } from "../ui/widgets";

const WIDTH = 1200;
const HEIGHT = 460;
const PLOT = { left: 76, right: WIDTH - 24, top: 20, bottom: HEIGHT - 52 };
const LABEL = { characters: 30, characterWidth: 6.4, height: 15, most: 12 };

const BOUNDS: { bound: string; color: Color; label: string }[] = [
  { bound: "compute", color: "violet", label: "compute bound" },
  { bound: "memory", color: "orange", label: "memory bound" },
  { bound: "neither", color: "grey", label: "far from both roofs" },
];

type Point = RooflineRow & { intensity: number; flops_per_second: number };

/** From one power of ten to another, with room around the values. */
class Axis {
  readonly ticks: number[];
  readonly low: number;
  readonly high: number;

  constructor(
    values: number[],
    private readonly start: number,
    private readonly end: number,
  ) {
    const first = Math.floor(Math.log10(Math.min(...values) / 1.2));
    const last = Math.ceil(Math.log10(Math.max(...values) * 1.1));
    this.ticks = Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
    this.low = 10 ** first;
    this.high = 10 ** last;
  }

  place(value: number): number {
    return (
      this.start +
      ((this.end - this.start) * Math.log(value / this.low)) / Math.log(this.high / this.low)
    );
  }
}

function rowName({ name, stack }: RooflineRow): string {
  const frame = ownLine(stack);
  return name === undefined ? (frame ? frameText(frame) : NO_PATH) : shortName(name);
}

function grid(x: Axis, y: Axis): Child {
  const { left, right, top, bottom } = PLOT;
  const tick = (value: number) => format.real(value).replace(/\.0+ /, " ");
  const middle = { x: (left + right) / 2, y: (top + bottom) / 2 };
  return [
    x.ticks.map((value) => [
      svg("path", { class: "grid", d: `M${x.place(value)} ${top}V${bottom}` }),
      svg("text", { x: x.place(value), y: bottom + 18, "text-anchor": "middle" }, tick(value)),
    ]),
    y.ticks.map((value) => [
      svg("path", { class: "grid", d: `M${left} ${y.place(value)}H${right}` }),
      svg("text", { x: left - 8, y: y.place(value), dy: 4, "text-anchor": "end" }, tick(value)),
    ]),
    svg(
      "text",
      { x: middle.x, y: HEIGHT - 12, "text-anchor": "middle" },
      "FLOP for each byte of DRAM traffic",
    ),
    svg(
      "text",
      { transform: `translate(22 ${middle.y}) rotate(-90)`, "text-anchor": "middle" },
      "FLOP/s",
    ),
  ];
}

/** The highest peak that was measured of each precision that some point is in. */
function computePeaks(points: Point[]): [precision: string, peak: number][] {
  const peak = (precision: string) =>
    largest(points, (point) => point.by_precision?.[precision]?.peak_flops_per_second ?? null);
  return [...new Set(points.flatMap((point) => point.precision ?? []))]
    .map((precision): [string, number] => [precision, peak(precision)])
    .filter(([, value]) => value > 0)
    .sort(([, a], [, b]) => b - a);
}

function roofs(x: Axis, y: Axis, bandwidth: number, peaks: [string, number][]): Child {
  const highest = peaks[0]?.[1] ?? y.high;
  const onSlope = (flops: number) => ({ x: x.place(flops / bandwidth), y: y.place(flops) });
  const foot = onSlope(Math.max(y.low, x.low * bandwidth));
  const ridge = onSlope(highest);
  const outline = `M${foot.x} ${foot.y}L${ridge.x} ${ridge.y}H${PLOT.right}`;
  const degrees = (Math.atan2(ridge.y - foot.y, ridge.x - foot.x) * 180) / Math.PI;
  let labelY = -Infinity;
  const flats = peaks.map(([precision, peak]) => {
    const start = onSlope(peak);
    labelY = Math.max(start.y - 7, labelY + LABEL.height + 3);
    const at = { class: "roof-label", x: PLOT.right - 8, y: labelY, "text-anchor": "end" };
    return [
      svg("path", { class: "roof lower", d: `M${start.x} ${start.y}H${PLOT.right}` }),
      svg("text", at, `${precision} ${format.real(peak)}FLOP/s`),
    ];
  });
  const slant = `translate(${ridge.x} ${ridge.y}) rotate(${degrees}) translate(-140 -8)`;
  return [
    svg("path", { class: "under-roof", d: `${outline}V${PLOT.bottom}H${foot.x}z` }),
    flats,
    svg("path", { class: "roof", d: outline }),
    svg("text", { class: "roof-label", transform: slant }, `DRAM ${format.rate(bandwidth)}`),
  ];
}

function describe(point: Point): Child {
  return [
    el("div", "name", rowName(point)),
    facts([
      ["GPU time", format.duration(point.total_ns)],
      ["Of peak", format.share(point.peak_share)],
      ["FLOP/s", `${format.real(point.flops_per_second)} in ${point.precision ?? "all"}`],
      ["DRAM", format.rate(point.bytes_per_second)],
      ["FLOP/B", format.real(point.intensity)],
    ]),
  ];
}

/** The points come by falling time. Each of the first gets a label, where there is room. */
function dots(x: Axis, y: Axis, points: Point[]): Child {
  const taken: DOMRect[] = [];
  const isFree = (box: DOMRect) =>
    !taken.some(
      (other) =>
        box.left < other.right &&
        other.left < box.right &&
        box.top < other.bottom &&
        other.top < box.bottom,
    );
  return points.map((point, i) => {
    const [cx, cy] = [x.place(point.intensity), y.place(point.flops_per_second)];
    const r = 4 + 12 * Math.sqrt(point.share ?? 0);
    const dot = svg("circle", { class: "point", cx, cy, r });
    dot.style.fill = css(BOUNDS.find(({ bound }) => bound === point.bound)?.color ?? "grey");
    const name = rowName(point);
    const label = name.length > LABEL.characters ? `${name.slice(0, LABEL.characters - 1)}…` : name;
    const width = label.length * LABEL.characterWidth;
    const box = new DOMRect(
      Math.min(cx + r * 0.7, PLOT.right - width),
      cy + r * 0.7,
      width,
      LABEL.height,
    );
    const isLabelled = i < LABEL.most && isFree(box);
    if (isLabelled) taken.push(box);
    return [
      withTooltip(dot, () => describe(point)),
      isLabelled && svg("text", { class: "point-label", x: box.left, y: box.bottom - 3 }, label),
    ];
  });
}

function plot(rows: RooflineRow[]): Child {
  const points = rows.filter((row): row is Point => Boolean(row.intensity && row.flops_per_second));
  const bandwidth = largest(rows, (row) => row.peak_bytes_per_second);
  const missing = rows.length - points.length;
  const why = `Not in the plot, for want of counted arithmetic or DRAM traffic: ${missing} of ${rows.length}.`;
  const omission = missing > 0 && notice("note", why);
  if (!points.length || !bandwidth) return omission;

  const peaks = computePeaks(points);
  const heights = peaks.map(([, peak]) => peak);
  const intensities = [
    ...points.map((point) => point.intensity),
    ...heights.flatMap((peak) => [peak / bandwidth / 4, (peak / bandwidth) * 4]),
  ];
  const x = new Axis(intensities, PLOT.left, PLOT.right);
  const y = new Axis(
    [...points.map((point) => point.flops_per_second), ...heights],
    PLOT.bottom,
    PLOT.top,
  );
  const frame = { class: "roofline", viewBox: `0 0 ${WIDTH} ${HEIGHT}` };
  return [
    svg("svg", frame, grid(x, y), roofs(x, y, bandwidth, peaks), dots(x, y, points)),
    omission,
  ];
}

export const rooflineTab: Tab = {
  id: "roofline",
  title: "Roofline",
  applies: ({ views }) => views.includes("roofline"),
  async render({ manifest }) {
    const report = await readReport("roofline");
    if (!report?.rows.length) {
      const what = "With them, this tab shows how near each kernel comes to the GPU's peaks.";
      return emptyState(
        "This trace has no roofline counters",
        what,
        "kernpath record -e roofline -- ./program",
      );
    }
    const content = el("div", "stack");
    const label = (part: string) => (part === "rows" ? "Kernels" : "Lines");
    const parts = choices("segmented", ["rows", "lines"], "rows", label, (part) => {
      const rows = part === "rows" ? report.rows : (report.lines ?? []);
      fill(
        content,
        card("Arithmetic against memory", legend(BOUNDS), plot(rows)),
        reportTable(report, part),
      );
    });
    const how =
      "A larger point took more time. Each roof is the highest peak measured with any launch.";
    return [heading("Roofline", how, parts), content, remarks(manifest, report)];
  },
};
