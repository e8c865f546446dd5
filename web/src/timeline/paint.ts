/** Draws one frame of the timeline: the ruler, the rows in view, and the selection over them. */
import * as format from "../ui/format";
import { clamp } from "../ui/numbers";
import type { Layer, Piece } from "./layer";
import { isSpan, type Model } from "./model";
import { paintPoints } from "./paint_points";
import { type Band, paintSpans } from "./paint_spans";
import type { Pen } from "./pen";
import { type Lane, type Placed, type Row, rowOf } from "./rows";
import { callLanes } from "./search";
import type { Range, Viewport } from "./viewport";

/** style/timeline.css leaves as much above the rows' names. */
export const RULER_HEIGHT = 28;
const LEAST_TICK_DISTANCE = 120;

function tickStep(view: Viewport): number {
  const least = Math.max(1, LEAST_TICK_DISTANCE * view.nsPerPixel);
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
}

function ticks(view: Viewport): number[] {
  const step = tickStep(view);
  const first = Math.floor(view.from / step);
  return Array.from(
    { length: Math.floor(view.to / step) - first + 1 },
    (_, i) => (first + i) * step,
  );
}

function paintRuler(pen: Pen, view: Viewport): void {
  pen.box("surface", 0, 0, pen.width, RULER_HEIGHT);
  pen.box("line", 0, RULER_HEIGHT - 1, pen.width, 1);
  for (const time of ticks(view)) {
    const x = Math.round(view.x(time));
    pen.box("line", x, 7, 1, RULER_HEIGHT - 7);
    pen.text("muted", format.instant(time, tickStep(view)), x + 6, RULER_HEIGHT / 2);
  }
}

/** A process's own row shows its GPU work, so that closed ones can be compared. */
function paintActivity(pen: Pen, { view, activity }: Model, process: number, band: Band): void {
  activity.busy_ns[process]?.forEach((busy, i) => {
    const [left = 0, right = 0] = [i, i + 1].map((edge) =>
      Math.round(clamp(view.x(activity.from_ns + edge * activity.bucket_ns), 0, view.width)),
    );
    const height = Math.ceil(Math.min(busy / activity.bucket_ns, 1) * band.height);
    pen.box("grey", left, band.top + band.height - height, right - left, height);
  });
}

class Painter {
  private readonly covers = new Map<Layer, Piece[]>();

  constructor(
    private readonly pen: Pen,
    private readonly model: Model,
    private readonly scroll: number,
  ) {}

  paint(): Piece[] {
    const { pen, model } = this;
    const { view, selection, linked } = model;
    for (const time of ticks(view)) pen.box("sunken", Math.round(view.x(time)), 0, 1, pen.height);
    for (const row of model.rows)
      if (row.top + row.height > this.scroll && row.top < this.scroll + pen.height)
        this.paintRow(row);
    if (isSpan(selection)) this.outline(selection.lane, selection);
    if (linked) this.paintLaunch(linked);
    paintRuler(pen, view);
    const range = model.dragged ?? (isSpan(selection) ? null : selection);
    if (range) this.paintRange(range);
    return [...this.covers.values()].flat();
  }

  private band({ top, height }: Row): Band {
    return { top: top - this.scroll + RULER_HEIGHT + 2, height: height - 4 };
  }

  private paintRow(row: Row): void {
    const { pen, model } = this;
    const { view } = model;
    const band = this.band(row);
    if (row.kind === "lane") {
      const { layer, track } = row.lane;
      const pieces = this.covers.get(layer) ?? layer.cover(view.from, view.to, view.nsPerPixel);
      this.covers.set(layer, pieces);
      if (track.points) paintPoints(pen, view, row.lane, band, pieces);
      else paintSpans(pen, model, row.lane, band, pieces);
      return;
    }
    if (row.kind === "process") {
      pen.box("sunken", 0, band.top - 2, pen.width, row.height);
      paintActivity(pen, model, row.group.index, band);
    }
    if (row.top > 0) pen.box("line", 0, band.top - 2, pen.width, 1);
  }

  /** Far outside the canvas, coordinates lose their precision. */
  private x(time: number): number {
    return clamp(this.model.view.x(time), -this.pen.width, 2 * this.pen.width);
  }

  private outline(lane: Lane, { start, end }: Range): Band | undefined {
    const row = rowOf(this.model.rows, lane);
    if (!row) return undefined;
    const band = this.band(row);
    const path = new Path2D();
    path.rect(this.x(start) - 1, band.top - 1, this.x(end) - this.x(start) + 1, band.height + 2);
    this.pen.stroke("text", 2, path);
    return band;
  }

  private paintLaunch(work: Placed): void {
    const [calls] = callLanes(work.lane.group, work);
    const target = this.outline(work.lane, work);
    const source = calls && work.launch && this.outline(calls, work.launch);
    if (!work.launch || !source || !target) return;
    const [fromX, fromY] = [
      this.x((work.launch.start + work.launch.end) / 2),
      source.top + source.height,
    ];
    const [toX, toY] = [this.x(work.start), target.top - 2];
    const middle = (fromY + toY) / 2;
    this.pen.stroke(
      "text",
      1.5,
      new Path2D(`M${fromX} ${fromY}C${fromX} ${middle} ${toX} ${fromY} ${toX} ${toY - 5}`),
    );
    this.pen.fill("text", new Path2D(`M${toX} ${toY}l-4 -7h8z`));
  }

  private paintRange({ start, end }: Range): void {
    const { pen } = this;
    const [left, right] = [Math.round(this.x(start)), Math.round(this.x(end))];
    pen.faintly(0.14, () => pen.box("accent", left, 0, right - left, pen.height));
    for (const x of [left, right]) pen.box("accent", x, 0, 1, pen.height);
    const label = format.duration(end - start);
    const width = pen.textWidth(label) + 14;
    const x = (Math.max(left, 0) + Math.min(right, pen.width) - width) / 2;
    pen.box("accent", x, 4, width, RULER_HEIGHT - 9);
    pen.text("surface", label, x + 7, RULER_HEIGHT / 2);
  }
}

/** `scroll` pixels of the rows are above the view. Returns the pieces that it drew from. */
export function paint(pen: Pen, model: Model, scroll: number): Piece[] {
  pen.clear();
  model.view.width = Math.max(1, pen.width);
  return new Painter(pen, model, scroll).paint();
}
