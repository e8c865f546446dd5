/** A tile of a process's timeline, decoded for drawing. docs/page-data.md has its format. */
import { shortName } from "../data/names";
import { type Color, nameColor } from "../ui/colors";
import { printable } from "../ui/format";

/** What the spans from one place have in common. Which keys it has depends on the track. */
export interface Site {
  name: number | null;
  path?: number;
  region?: number;
  unfinished?: boolean;
  kind?: string;
  call?: number | null;
  tid?: number | null;
  bytes?: number | null;
  graph?: number | null;
  grid?: number[] | null;
  block?: number[] | null;
  registers?: number | null;
  shared_bytes?: number | null;
  class?: string;
  result?: string | null;
  failed?: boolean;
  state?: string | null;
  estimated?: boolean;
  after?: number | null;
  start_up?: boolean;
  step?: number;
}

export interface TrackHeader {
  id: string;
  kind: string;
  name: string;
  device: number | null;
  tid: number | null;
  depth: number;
  unit?: "bytes" | "bytes/s" | "share";
}

type Numbers = (number | null)[];

export interface Buckets {
  busy: number[];
  /** A sketch has neither. */
  count?: number[];
  name?: Numbers;
}

interface WireTrack extends TrackHeader {
  spans?: { step: number[]; duration: number[]; site: number[]; lead?: Numbers; launch?: Numbers };
  buckets?: Buckets | null;
  points?: { step: number[]; low: Numbers; high: Numbers };
}

export interface WireTile {
  from_ns: number;
  to_ns: number;
  bucket_ns: number;
  exact: boolean;
  names: string[];
  sites: Site[];
  tracks: WireTrack[];
}

export interface Track extends WireTrack {
  /** Of its spans, or of its points. */
  starts: Float64Array;
  /** The latest end of the spans up to each. It rises, though spans overlap, so it can be searched. */
  reach: Float64Array;
}

export interface Name {
  whole: string;
  label: string;
  color: Color;
}

export interface Tile extends Omit<WireTile, "names" | "tracks"> {
  names: Name[];
  tracks: Map<string, Track>;
}

export interface Span {
  tile: Tile;
  track: Track;
  site: Site;
  name: string;
  start: number;
  end: number;
  /** The call that issued it, if it is GPU work. */
  launch: { start: number; end: number } | null;
}

function decodeTrack(track: WireTrack, from: number): Track {
  let start = from;
  let latest = -Infinity;
  const starts = Float64Array.from(
    (track.spans ?? track.points)?.step ?? [],
    (step) => (start += step),
  );
  const reach = starts.map(
    (time, i) => (latest = Math.max(latest, time + (track.spans?.duration[i] ?? 0))),
  );
  return { ...track, starts, reach };
}

export function decodeTile(tile: WireTile): Tile {
  const name = (whole: string) => ({
    whole,
    label: printable(shortName(whole)),
    color: nameColor(whole),
  });
  const tracks = tile.tracks.map((track) => [track.id, decodeTrack(track, tile.from_ns)] as const);
  return { ...tile, names: tile.names.map(name), tracks: new Map(tracks) };
}

/** The first place in a rising list whose value is `least` or more. */
export function firstFrom(values: Float64Array, least: number): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] ?? Infinity) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nameOf(tile: Tile, index: number | null | undefined): string {
  return tile.names[index ?? -1]?.whole ?? "unnamed";
}

function spanAt(tile: Tile, track: Track, index: number): Span {
  const start = track.starts[index] ?? 0;
  const site = tile.sites[track.spans?.site[index] ?? -1] ?? { name: null };
  const lead = track.spans?.lead?.[index] ?? null;
  const launch =
    lead === null
      ? null
      : { start: start - lead, end: start - lead + (track.spans?.launch?.[index] ?? 0) };
  const end = start + (track.spans?.duration[index] ?? 0);
  return { tile, track, site, name: nameOf(tile, site.name), start, end, launch };
}

/** Those that touch [from, to], by rising start. */
export function spansIn(tile: Tile, track: Track, from: number, to: number): Span[] {
  const spans: Span[] = [];
  if (!track.spans) return spans;
  for (let i = firstFrom(track.reach, from); (track.starts[i] ?? Infinity) <= to; i++)
    spans.push(spanAt(tile, track, i));
  return spans.filter((span) => span.end >= from);
}

/** Those that start in [from, to), so that adjacent stretches share none. */
export function spansStartingIn(tile: Tile, track: Track, from: number, to: number): Span[] {
  return spansIn(tile, track, from, to).filter(({ start }) => from <= start && start < to);
}
