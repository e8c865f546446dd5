/** Draws a lane of values over time: live memory, or a GPU metric. */
import type { Color } from "../ui/colors";
import * as format from "../ui/format";
import { largest } from "../ui/numbers";
import type { Piece } from "./layer";
import type { Band } from "./paint_spans";
import type { Pen } from "./pen";
import type { Lane } from "./rows";
import { firstFrom, type Track } from "./tile";
import type { Viewport } from "./viewport";

export function formatValue({ unit }: Track, value: number | null): string {
  return unit === "share"
    ? format.share(value)
    : unit === "bytes"
      ? format.bytes(value)
      : format.rate(value);
}

/** The value at the top of a lane, from its root tile, so that zooming keeps the scale. */
export function fullScale({ unit, points }: Track): number {
  return unit === "share" ? 1 : largest(points?.high ?? [], (value) => value);
}

/** The place of the point that holds at a time; -1 before the first. */
export function pointAt(track: Track, time: number): number {
  return firstFrom(track.starts, Math.floor(time) + 1) - 1;
}

function colorOf({ kind, unit }: Track): Color {
  return kind === "memory" ? "violet" : unit === "share" ? "teal" : "blue";
}

/** The highest value in each column of pixels; -1 where there is none. */
function highestByColumn(view: Viewport, lane: Lane, pieces: Piece[]): Float64Array {
  const columns = new Float64Array(Math.ceil(view.width)).fill(-1);
  for (const { tile, from, to } of pieces) {
    const track = tile.tracks.get(lane.track.id);
    if (!track) continue;
    for (let i = Math.max(0, pointAt(track, from)); (track.starts[i] ?? Infinity) < to; i++) {
      const left = Math.floor(view.x(Math.max(track.starts[i] ?? from, from)));
      const right = Math.max(left + 1, Math.floor(view.x(Math.min(track.starts[i + 1] ?? to, to))));
      for (let x = left; x < right; x++)
        columns[x] = Math.max(columns[x] ?? -1, track.points?.high[i] ?? -1);
    }
  }
  return columns;
}

export function paintPoints(
  pen: Pen,
  view: Viewport,
  lane: Lane,
  band: Band,
  pieces: Piece[],
): void {
  const scale = (band.height - 1) / (fullScale(lane.track) || 1);
  const heights = new Uint8Array(
    highestByColumn(view, lane, pieces).map((value) =>
      value < 0 ? 0 : Math.min(band.height, 1 + Math.round(value * scale)),
    ),
  );
  const colors = new Array<Color>(heights.length).fill(colorOf(lane.track));
  const draw = (thickness: number) =>
    pen.bars({ heights, colors, thickness }, band.top, band.height);
  pen.faintly(0.6, () => draw(band.height));
  draw(1);
}
