/** What lies under the pointer, and the tooltip for it. */
import { shortName } from "../data/names";
import { type Child, el } from "../ui/dom";
import * as format from "../ui/format";
import { frameLabel, ownLine } from "../ui/frames";
import type { Model } from "./model";
import { formatValue, pointAt } from "./paint_points";
import { spanLabel } from "./paint_spans";
import type { Lane, Placed } from "./rows";
import { nameOf, spansIn } from "./tile";

/** How many pixels the pointer may miss a thin span by. */
const REACH = 2;

export interface Probe {
  span?: Placed;
  /** The pointer is on events that the tile has merged. */
  isMerged?: boolean;
  description: Child;
}

function spanProbe(span: Placed): Probe {
  const frame = ownLine(span.lane.group.paths.stack(span.site.path));
  const label = spanLabel(span.track.kind, shortName(span.name), span.site);
  const title = span.track.kind === "gaps" ? `idle: ${label}` : label;
  const time = el("b", "", format.duration(span.end - span.start));
  return {
    span,
    description: [
      el("div", "name", title),
      el("div", "", time, frame && ["  ·  ", frameLabel(frame)]),
    ],
  };
}

function probeLane({ view }: Model, lane: Lane, x: number): Probe | undefined {
  const time = view.time(x);
  const tile = lane.layer.cover(time, time + view.nsPerPixel, view.nsPerPixel)[0]?.tile;
  const track = tile?.tracks.get(lane.track.id);
  if (!tile || !track) return undefined;

  if (track.points) {
    const point = pointAt(track, time);
    const values = [track.points.low, track.points.high].map((list) =>
      formatValue(track, list[point] ?? null),
    );
    return {
      description: [el("div", "name", track.name), el("b", "", [...new Set(values)].join(" to "))],
    };
  }

  const distance = ({ start, end }: { start: number; end: number }) =>
    Math.max(start - time, time - end, 0);
  const near = spansIn(tile, track, view.time(x - REACH), view.time(x + REACH));
  const [span] = near.reverse().sort((a, b) => distance(a) - distance(b));
  const bucket = Math.floor((time - tile.from_ns) / tile.bucket_ns);
  const merged = track.buckets?.count?.[bucket] ?? 0;
  if (span && (!merged || distance(span) === 0)) return spanProbe({ ...span, lane });

  const busy = format.share((track.buckets?.busy[bucket] ?? 0) / tile.bucket_ns);
  if (tile === lane.layer.sketch && track.buckets?.busy[bucket])
    return { description: el("b", "", `${busy} busy in ${format.duration(tile.bucket_ns)}`) };
  if (!merged) return undefined;
  const summary = `${format.plural(merged, "event")} in ${format.duration(tile.bucket_ns)}, ${busy} busy`;
  const longest = `longest: ${shortName(nameOf(tile, track.buckets?.name?.[bucket]))}`;
  return { isMerged: true, description: [el("b", "", summary), el("div", "name", longest)] };
}

/** `y` counts from the first row. A gap in a stream gives the idle time of its device. */
export function probe(model: Model, x: number, y: number): Probe | undefined {
  const row = model.rows.find(({ top, height }) => top <= y && y < top + height);
  if (row?.kind !== "lane") return undefined;
  const { group, track } = row.lane;
  const found = probeLane(model, row.lane, x);
  if (found || track.kind !== "work") return found;
  const gaps = group
    .lanes()
    .find((lane) => lane.track.kind === "gaps" && lane.track.device === track.device);
  return gaps && probeLane(model, gaps, x);
}
