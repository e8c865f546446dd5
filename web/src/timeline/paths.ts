/** The call paths and regions that a process's tiles name by number. */
import { readOnce } from "../data/resources";
import type { Frame } from "../data/trace";

interface WirePaths {
  frames: Omit<Frame, "shown">[];
  parent: number[];
  frame: (number | null)[];
  shown: (number[] | null)[];
}

export class Paths {
  private readonly stacks = new Map<number, Frame[]>();

  constructor(private readonly wire: WirePaths | null = null) {}

  static async read(process: number): Promise<Paths> {
    return new Paths(await readOnce<WirePaths>(`paths/${process}`));
  }

  get isRead(): boolean {
    return this.wire !== null;
  }

  /** Outermost frame first. Empty for a path that is unknown. */
  stack(path: number | null | undefined): Frame[] {
    if (!path || !this.wire) return [];
    const stack = this.stacks.get(path) ?? unwind(this.wire, path);
    this.stacks.set(path, stack);
    return stack;
  }
}

function unwind({ frames, parent, frame, shown }: WirePaths, path: number): Frame[] {
  const chain = [];
  for (let id = path; id; id = parent[id] ?? 0) chain.push(frames[frame[id] ?? -1]);
  const isShown = (place: number) => shown[path]?.includes(place) ?? true;
  return chain.reverse().flatMap((each, place) => (each ? { ...each, shown: isShown(place) } : []));
}
