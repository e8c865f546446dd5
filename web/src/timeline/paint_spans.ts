/**
 * Draws a lane of spans. One that is wide enough is a box with its name. The narrower ones, and
 * a tile's buckets, are summed by column of pixels: a column is as high as it is busy, and has the
 * colour of its largest part. So a frame costs by the pixel, and zooming out shows utilization.
 */
import { causeColor, type Color } from "../ui/colors";
import { estimate } from "../ui/format";
import { clamp } from "../ui/numbers";
import type { Piece } from "./layer";
import type { Model } from "./model";
import type { Pen } from "./pen";
import type { Lane } from "./rows";
import { type Buckets, firstFrom, type Name, type Site, type Track } from "./tile";

const LEAST_BOX_WIDTH = 2;
const LEAST_LABEL_WIDTH = 34;
const LEAST_COLUMN_HEIGHT = 3;
const PADDING = 4;

export interface Band {
  top: number;
  height: number;
}

class Columns {
  private readonly busy: Float32Array;
  private readonly largest: Float32Array;
  private readonly colors: (Color | undefined)[];

  constructor(private readonly width: number) {
    this.busy = new Float32Array(width);
    this.largest = new Float32Array(width);
    this.colors = new Array<Color | undefined>(width);
  }

  /** Work that fills `density` of the stretch between two places. */
  add(left: number, right: number, density: number, color: Color): void {
    const last = Math.min(Math.floor(right), this.width - 1);
    for (let x = Math.max(0, Math.floor(left)); x <= last; x++) {
      const part = (Math.min(right, x + 1) - Math.max(left, x)) * density;
      this.busy[x] = (this.busy[x] ?? 0) + part;
      if (part < (this.largest[x] ?? 0)) continue;
      this.largest[x] = part;
      this.colors[x] = color;
    }
  }

  paint(pen: Pen, { top, height }: Band): void {
    const heights = new Uint8Array(this.width);
    for (let x = 0; x < this.width; x++)
      heights[x] = clamp(Math.round((this.busy[x] ?? 0) * height), LEAST_COLUMN_HEIGHT, height);
    pen.bars({ heights, colors: this.colors, thickness: height }, top, height);
  }
}

export function colorOf(kind: string, name: Name | undefined, site?: Site): Color {
  if (site?.failed) return "red";
  if (kind === "gaps") return causeColor(name?.whole ?? "");
  if (kind === "host") return "grey";
  return kind === "steps" ? "mist" : (name?.color ?? "grey");
}

export function spanLabel(kind: string, label: string, site: Site): string {
  const number = site.step === undefined ? "" : ` ${site.step}`;
  const marked = estimate(label + number, kind === "host" || site.estimated === true);
  return site.unfinished ? `${marked} (unfinished)` : marked;
}

function addBuckets(
  columns: Columns,
  { view, query }: Model,
  piece: Piece,
  kind: string,
  buckets: Buckets,
) {
  const { from_ns, bucket_ns, names } = piece.tile;
  const isWanted = query && names.map(({ whole }) => query.matchesName(whole));
  for (
    let i = Math.floor((piece.from - from_ns) / bucket_ns);
    from_ns + i * bucket_ns < piece.to;
    i++
  ) {
    const busy = buckets.busy[i] ?? 0;
    if (!busy && !buckets.count?.[i]) continue;
    const name = buckets.name?.[i] ?? -1;
    const start = from_ns + i * bucket_ns;
    const [left, right] = [
      view.x(Math.max(start, piece.from)),
      view.x(Math.min(start + bucket_ns, piece.to)),
    ];
    columns.add(
      left,
      right,
      busy / bucket_ns,
      isWanted?.[name] === false ? "line" : colorOf(kind, names[name]),
    );
  }
}

function paintPiece(
  pen: Pen,
  model: Model,
  lane: Lane,
  band: Band,
  piece: Piece,
  track: Track,
  columns: Columns,
) {
  const { view, query } = model;
  const { tile } = piece;
  for (let i = firstFrom(track.reach, piece.from); (track.starts[i] ?? Infinity) < piece.to; i++) {
    const start = track.starts[i] ?? 0;
    const end = start + (track.spans?.duration[i] ?? 0);
    const site = tile.sites[track.spans?.site[i] ?? -1];
    if (!site || end < piece.from) continue;
    const name = tile.names[site.name ?? -1];
    const isFaded = query?.matches(tile, site, lane.group.paths) === false;
    const color = isFaded ? "line" : colorOf(track.kind, name, site);
    const [left, right] = [Math.max(view.x(start), -1), Math.min(view.x(end), view.width + 1)];
    if (right - left < LEAST_BOX_WIDTH) {
      columns.add(view.x(Math.max(start, piece.from)), view.x(Math.min(end, piece.to)), 1, color);
      continue;
    }
    const width = Math.round(right) - Math.round(left);
    pen.box(color, Math.round(left), band.top, width > PADDING ? width - 1 : width, band.height);
    if (width < LEAST_LABEL_WIDTH) continue;
    const label = spanLabel(track.kind, name?.label ?? "", site);
    pen.text(
      isFaded ? "muted" : "on-color",
      label,
      left + PADDING,
      band.top + band.height / 2 + 0.5,
      width - 2 * PADDING,
    );
  }
}

export function paintSpans(pen: Pen, model: Model, lane: Lane, band: Band, pieces: Piece[]): void {
  const columns = new Columns(Math.ceil(model.view.width));
  for (const piece of pieces) {
    const track = piece.tile.tracks.get(lane.track.id);
    if (!track) continue;
    paintPiece(pen, model, lane, band, piece, track, columns);
    if (track.buckets) addBuckets(columns, model, piece, track.kind, track.buckets);
  }
  columns.paint(pen, band);
}
