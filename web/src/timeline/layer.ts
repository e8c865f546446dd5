/**
 * The tiles of one kind of one process, which form a tree with four children to a tile.
 *
 * Drawing never waits: it gets the finest tiles that are here, and better ones are asked for.
 * Requests are not queued. Each answer causes a new frame, and that asks for what is wanted then,
 * so the tiles that a fast zoom passes through are never read.
 */
import { read, readOnce } from "../data/resources";
import type { Manifest } from "../data/trace";
import { clamp, largest, sum } from "../ui/numbers";
import { decodeTile, type Tile, type WireTile } from "./tile";

/** It takes longest to make, so it is kept for as long as the page is open. */
const ROOT = "0/0";
const FANOUT = 4;
const BUCKETS = 2048;
const SPANS_UNMERGED = 4096;
/** A bucket may be so many pixels wide. */
const COARSENESS = 2;
const MOST_REQUESTS = 2;
const MOST_TILES = 96;

/** A stretch of time, and the tile to draw it from. */
export interface Piece {
  tile: Tile;
  from: number;
  to: number;
  /** No finer tile exists, though this one is too coarse for the view. */
  isLimited: boolean;
}

export interface LayerListener {
  onTile(): void;
  onFailure(error: unknown): void;
}

export class Layer {
  /** Stands in for all tiles until the root is here. */
  sketch: Tile | null = null;
  /** Null for a tile that does not exist. The least recently used come first. */
  private readonly tiles = new Map<string, Tile | null>();
  private readonly requests = new Map<string, Promise<Tile | null>>();
  private hasFailed = false;

  constructor(
    private readonly resource: string,
    private readonly manifest: Manifest,
    private readonly listener: LayerListener,
  ) {}

  /** Undefined until it has been read. */
  get root(): Tile | null | undefined {
    return this.tiles.get(ROOT);
  }

  get isReading(): boolean {
    return this.requests.size > 0;
  }

  readRoot(): Promise<Tile | null> {
    return this.read(0, this.manifest.from_ns);
  }

  async readSketch(name: string): Promise<void> {
    const wire = await readOnce<WireTile>(name);
    this.sketch = wire && decodeTile(wire);
  }

  /** What there is now for a view. */
  cover(from: number, to: number, nsPerPixel: number): Piece[] {
    const { from_ns, to_ns, root_ns, levels } = this.manifest;
    const wanted = Math.log(root_ns / BUCKETS / COARSENESS / nsPerPixel) / Math.log(FANOUT);
    const level = clamp(Math.ceil(wanted), 0, levels - 1);
    const pieces: Piece[] = [];
    for (let start = Math.max(from, from_ns); start < Math.min(to, to_ns); ) {
      const end = from_ns + (this.index(level, start) + 1) * this.width(level);
      const best = this.best(level, start);
      const last = pieces.at(-1);
      if (last && last.tile === best?.tile) last.to = Math.min(end, to);
      else if (best) pieces.push({ ...best, from: start, to: Math.min(end, to) });
      start = end;
    }
    return pieces;
  }

  /**
   * An exact tile, or else the finest that exists, with the stretch around `time` in which it is
   * known to be that. Null outside the trace.
   */
  async finest(time: number): Promise<Piece | null> {
    const { from_ns, root_ns, levels } = this.manifest;
    if (time < from_ns || time >= from_ns + root_ns) return null;
    let tile = await this.readRoot();
    for (let level = 0, limit = levels - 1; tile && !tile.exact && level < limit; ) {
      const next = Math.min(level + levelsToExact(tile), limit);
      const finer = await this.read(next, time);
      if (finer) [tile, level] = [finer, next];
      else limit = next - 1;
    }
    if (!tile) return null;
    // Only this quarter of a merged tile was found to lack a finer one.
    const width = (tile.to_ns - tile.from_ns) / (tile.exact ? 1 : FANOUT);
    const from = tile.from_ns + Math.floor((time - tile.from_ns) / width) * width;
    return { tile, from, to: from + width, isLimited: !tile.exact };
  }

  private best(level: number, time: number): Pick<Piece, "tile" | "isLimited"> | null {
    let unread: number | undefined;
    for (let above = level; above >= 0; above--) {
      const tile = this.use(this.key(above, time));
      if (tile === undefined) unread ??= above;
      // What lies under an absent tile is absent too.
      else if (tile === null) unread = undefined;
      else {
        if (!tile.exact && unread !== undefined) this.request(unread, time);
        return { tile, isLimited: !tile.exact && above < level && unread === undefined };
      }
    }
    return this.sketch && { tile: this.sketch, isLimited: false };
  }

  private request(level: number, time: number): void {
    if (this.hasFailed || this.requests.size >= MOST_REQUESTS) return;
    this.read(level, time).catch((error: unknown) => {
      this.hasFailed = true;
      this.listener.onFailure(error);
    });
  }

  private async read(level: number, time: number): Promise<Tile | null> {
    const key = this.key(level, time);
    const known = this.use(key);
    if (known !== undefined) return known;
    const request = this.requests.get(key) ?? this.fetch(key);
    this.requests.set(key, request);
    return request;
  }

  private async fetch(key: string): Promise<Tile | null> {
    try {
      const wire = await (key === ROOT ? readOnce : read)<WireTile>(`${this.resource}/${key}`);
      const tile = wire && decodeTile(wire);
      this.tiles.set(key, tile);
      const oldest = [...this.tiles.keys()].find((each) => each !== ROOT);
      if (oldest && this.tiles.size > MOST_TILES) this.tiles.delete(oldest);
      return tile;
    } finally {
      this.requests.delete(key);
      this.listener.onTile();
    }
  }

  private use(key: string): Tile | null | undefined {
    const tile = this.tiles.get(key);
    if (tile !== undefined && this.tiles.delete(key)) this.tiles.set(key, tile);
    return tile;
  }

  private width(level: number): number {
    return this.manifest.root_ns / FANOUT ** level;
  }

  private index(level: number, time: number): number {
    return Math.floor((time - this.manifest.from_ns) / this.width(level));
  }

  private key(level: number, time: number): string {
    return `${level}/${this.index(level, time)}`;
  }
}

/** A guess, for spans that are evenly spread. It spares the server the large tiles between. */
function levelsToExact({ tracks }: Tile): number {
  const merged = largest([...tracks.values()], ({ buckets }) =>
    sum(buckets?.count ?? [], (n) => n),
  );
  return Math.max(1, Math.ceil(Math.log(merged / SPANS_UNMERGED) / Math.log(FANOUT)));
}
