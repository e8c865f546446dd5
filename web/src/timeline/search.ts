/** Finds spans: by their text, as a neighbour, or as the other end of a launch. */
import { shortName } from "../data/names";
import { frameText } from "../ui/frames";
import type { Layer, Piece } from "./layer";
import type { Paths } from "./paths";
import type { Group, Lane, Placed } from "./rows";
import { nameOf, type Site, type Span, spansStartingIn, type Tile } from "./tile";

/** A search gives up after so many tiles, as each may be a request. */
const MOST_TILES = 48;
/** A device's clock can put the start of work this far before that of its call. */
const CLOCK_SKEW_NS = 100_000;

/** Text that a name or a frame of a call path may hold. */
export class Query {
  private readonly wanted: string;
  private readonly verdicts = new WeakMap<Site, boolean>();

  constructor(text: string) {
    this.wanted = text.toLowerCase();
  }

  matchesName(whole: string): boolean {
    return this.isIn(whole) || this.isIn(shortName(whole));
  }

  matches(tile: Tile, site: Site, paths: Paths): boolean {
    const verdict =
      this.verdicts.get(site) ??
      (this.matchesName(nameOf(tile, site.name)) ||
        paths.stack(site.path).some((frame) => this.isIn(frameText(frame))));
    if (paths.isRead) this.verdicts.set(site, verdict);
    return verdict;
  }

  private isIn(text: string): boolean {
    return text.toLowerCase().includes(this.wanted);
  }
}

export type Direction = 1 | -1;
type Test = (span: Placed) => boolean;

function placedIn({ tile, from, to }: Piece, lanes: Lane[]): Placed[] {
  return lanes.flatMap((lane) => {
    const track = tile.tracks.get(lane.track.id);
    return track ? spansStartingIn(tile, track, from, to).map((span) => ({ ...span, lane })) : [];
  });
}

function nearest(spans: Placed[], direction: Direction): Placed | undefined {
  return spans.sort((a, b) => direction * (a.start - b.start))[0];
}

async function searchLayer(
  layer: Layer,
  lanes: Lane[],
  from: number,
  direction: Direction,
  test: Test,
) {
  const isWanted = (span: Placed) => direction * (span.start - from) > 0 && test(span);
  let piece = await layer.finest(Math.max(from, layer.root?.from_ns ?? 0));
  for (let i = 0; piece && i < MOST_TILES; i++) {
    const found = nearest(placedIn(piece, lanes).filter(isWanted), direction);
    if (found) return found;
    piece = await layer.finest(direction > 0 ? piece.to : piece.from - 1);
  }
  return undefined;
}

/** The span that starts next after `from`, or last before it, of those that pass the test. */
export async function findSpan(
  lanes: Lane[],
  from: number,
  direction: Direction,
  test: Test = () => true,
) {
  const layers = [...new Set(lanes.map((lane) => lane.layer))];
  const search = (layer: Layer) =>
    searchLayer(
      layer,
      lanes.filter((lane) => lane.layer === layer),
      from,
      direction,
      test,
    );
  const found = await Promise.all(layers.map(search));
  return nearest(
    found.flatMap((span) => span ?? []),
    direction,
  );
}

/** The lanes that can hold the call that issued some work. */
export function callLanes(group: Group, { site }: Span): Lane[] {
  return group.lanes().filter(({ track }) => track.kind === "calls" && track.tid === site.tid);
}

export async function findLaunch(work: Placed): Promise<Placed | undefined> {
  const start = work.launch?.start;
  if (start === undefined) return undefined;
  const lanes = callLanes(work.lane.group, work);
  const piece = await work.lane.layer.finest(start);
  return piece ? placedIn({ ...piece, from: start, to: start + 1 }, lanes)[0] : undefined;
}

/** The first work that a call issued. */
export function findWork(call: Placed): Promise<Placed | undefined> {
  const lanes = call.lane.group.lanes().filter(({ track }) => track.kind === "work");
  const isIssued = ({ launch, site }: Placed) =>
    launch?.start === call.start && site.tid === call.track.tid;
  return findSpan(lanes, call.start - CLOCK_SKEW_NS, 1, isIssued);
}
