/** Merges rows with call paths into the tree that a flame graph draws. */
import type { Frame } from "../data/trace";
import type { Color } from "../ui/colors";
import { frameText, NO_PATH, wholePlace } from "../ui/frames";
import { groupBy, sum, sumMeasured } from "../ui/numbers";

export interface Face {
  label: string;
  /** Equal for frames that merge. */
  whole: string;
  color: Color;
}

export interface Leaf {
  stack: Frame[] | null;
  /** What the path issued, or was charged with. */
  tip: Face;
  width: number | null;
  /** A value that does not add up, and is averaged by width. */
  mean?: number;
  isEstimated: boolean;
}

export interface FlameNode extends Face {
  parent: FlameNode | null;
  children: Map<string, FlameNode>;
  width: number;
  /** The sum of each leaf's mean times its width, or null if they have none. */
  weighted: number | null;
  isEstimated: boolean;
}

export interface Shape {
  showsLibraries: boolean;
  isBottomUp: boolean;
}

export const FRAME_COLORS = {
  own: { color: "blue", label: "your code" },
  operator: { color: "teal", label: "operator" },
  graph: { color: "violet", label: "graph or region" },
  library: { color: "mist", label: "library" },
  work: { color: "orange", label: "kernel, copy or memory" },
} as const;

function frameColor({ kind, shown }: Frame): Color {
  if (kind === "operator") return FRAME_COLORS.operator.color;
  if (kind === "graph" || kind === "region") return FRAME_COLORS.graph.color;
  return FRAME_COLORS[shown ? "own" : "library"].color;
}

function facesOf({ stack, tip }: Leaf, { showsLibraries, isBottomUp }: Shape): Face[] {
  const frames = (stack ?? []).filter((frame) => showsLibraries || frame.shown);
  const faces = frames.map((frame): Face => {
    const label = frameText(frame);
    return { label, whole: `${label} ${wholePlace(frame)}`.trim(), color: frameColor(frame) };
  });
  if (!faces.length) faces.push({ label: NO_PATH, whole: NO_PATH, color: "mist" });
  faces.push(tip);
  return isBottomUp ? faces.reverse() : faces;
}

function createNode(face: Face, parent: FlameNode | null): FlameNode {
  const node = {
    ...face,
    parent,
    children: new Map(),
    width: 0,
    weighted: null,
    isEstimated: false,
  };
  parent?.children.set(face.whole, node);
  return node;
}

export function buildTree(leaves: Leaf[], shape: Shape): FlameNode {
  const root = createNode({ label: "all", whole: "", color: "mist" }, null);
  for (const leaf of leaves) {
    if (!leaf.width) continue;
    let node = root;
    for (const face of facesOf(leaf, shape))
      node = node.children.get(face.whole) ?? createNode(face, node);
    for (let above: FlameNode | null = node; above; above = above.parent) {
      above.width += leaf.width;
      above.isEstimated ||= leaf.isEstimated;
      if (leaf.mean !== undefined) above.weighted = (above.weighted ?? 0) + leaf.mean * leaf.width;
    }
  }
  return root;
}

/** The frames under a node that end a path, with equal ones merged, widest first. */
export function endsUnder(node: FlameNode): FlameNode[] {
  const ends = (above: FlameNode): FlameNode[] =>
    above.children.size ? [...above.children.values()].flatMap(ends) : [above];
  const merged = [...groupBy(ends(node), (end) => end.whole).values()].map((same) => ({
    ...(same[0] ?? node),
    width: sum(same, (end) => end.width),
    weighted: sumMeasured(same, (end) => end.weighted),
    isEstimated: same.some((end) => end.isEstimated),
  }));
  return merged.sort((a, b) => b.width - a.width);
}

export function matches(node: FlameNode, query: string): boolean {
  const wanted = query.toLowerCase();
  return (
    node.parent !== null &&
    [node.whole, node.label].some((text) => text.toLowerCase().includes(wanted))
  );
}

/** What lies under several matches counts once. */
export function matchedWidth(node: FlameNode, query: string): number {
  if (matches(node, query)) return node.width;
  return sum([...node.children.values()], (child) => matchedWidth(child, query));
}
