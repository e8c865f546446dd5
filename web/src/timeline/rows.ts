/** Which rows the timeline has, and where. */
import type { Manifest, Process } from "../data/trace";
import { groupBy } from "../ui/numbers";
import { Layer, type LayerListener } from "./layer";
import { Paths } from "./paths";
import type { Span, Track } from "./tile";

const KIND_ORDER = [
  "steps",
  "regions",
  "marks",
  "calls",
  "host",
  "work",
  "gaps",
  "metric",
  "memory",
];
const OF_STREAMS = ["work", "gaps"];
const HEIGHTS = { process: 30, section: 26, spans: 22, work: 30, points: 32 };

export interface Lane {
  group: Group;
  layer: Layer;
  /** As the root tile has it, or the sketch. */
  track: Track;
}

/** A span, with the lane that it lies in. */
export interface Placed extends Span {
  lane: Lane;
}

type Content =
  | { kind: "process"; group: Group }
  | { kind: "section"; title: string; remark: string }
  | { kind: "lane"; lane: Lane };

export type Row = Content & { top: number; height: number };

/** A process, which is read when it is first opened. */
export class Group {
  readonly layers: [events: Layer, derived: Layer];
  paths = new Paths();
  isOpen = false;

  constructor(
    readonly index: number,
    readonly process: Process,
    manifest: Manifest,
    listener: LayerListener,
  ) {
    const layer = (name: string) => new Layer(`${name}/${index}`, manifest, listener);
    this.layers = [layer("events"), layer("derived")];
  }

  get isSketched(): boolean {
    const [{ root, sketch }] = this.layers;
    return !root && Boolean(sketch?.tracks.size);
  }

  /** `onPart` hears of each part that arrives. */
  async read(onPart: () => void): Promise<void> {
    const roots = this.layers.map((layer) => layer.readRoot());
    const sketch = this.layers[0].readSketch(`sketch/${this.index}`);
    const paths = Paths.read(this.index).then((read) => (this.paths = read));
    await Promise.all([sketch, ...roots, paths].map((part: Promise<unknown>) => part.then(onPart)));
  }

  lanes(): Lane[] {
    return this.layers.flatMap((layer) => {
      const tracks = (layer.root ?? layer.sketch)?.tracks.values() ?? [];
      return [...tracks].map((track) => ({ group: this, layer, track }));
    });
  }
}

function laneHeight({ kind, points }: Track): number {
  return points ? HEIGHTS.points : kind === "work" ? HEIGHTS.work : HEIGHTS.spans;
}

function ownerOf({ track: { kind, tid, device } }: Lane): string {
  if (kind === "steps") return "";
  return tid !== null ? `Thread ${tid}` : device !== null ? `GPU ${device}` : "Host";
}

/** Steps, then threads, devices and the host's memory: the order in which work travels. */
function sections(lanes: Lane[], { devices }: Manifest): Content[] {
  const rank = ({ track }: Lane) => KIND_ORDER.indexOf(track.kind);
  const byKind = (members: Lane[]) => members.sort((a, b) => rank(a) - rank(b));

  const steps = lanes.filter((lane) => !ownerOf(lane));
  const owned = groupBy([...steps, ...lanes.filter(ownerOf)], ownerOf);
  return [...owned].flatMap(([title, members]): Content[] => {
    const track = members[0]?.track;
    const remark =
      track?.tid === null ? (devices[track.device ?? -1]?.name ?? "") : (track?.name ?? "");
    const rows = byKind(members).map((lane) => ({ kind: "lane", lane }) as const);
    return title ? [{ kind: "section", title, remark }, ...rows] : rows;
  });
}

/** What a process's rows lack, if anything. */
function shortcoming({ layers, process }: Group, hasLanes: boolean): string | null {
  if (layers.some((layer) => layer.root === undefined)) return "Reading…";
  if (layers.every((layer) => layer.root === null)) return "Left out of this file";
  if (!process.has_timeline) return "This mode has no GPU timeline";
  return hasLanes ? null : "No events";
}

function groupContent(group: Group, manifest: Manifest, hasStreamsOnly: boolean): Content[] {
  const lanes = group
    .lanes()
    .filter(({ track }) => !hasStreamsOnly || OF_STREAMS.includes(track.kind));
  const remark = shortcoming(group, lanes.length > 0);
  const content = sections(lanes, manifest);
  return remark ? [...content, { kind: "section", title: "", remark }] : content;
}

export function layOut(groups: Group[], manifest: Manifest, hasStreamsOnly: boolean): Row[] {
  const contents = groups.flatMap((group): Content[] => [
    ...(groups.length > 1 ? [{ kind: "process", group } as const] : []),
    ...(group.isOpen ? groupContent(group, manifest, hasStreamsOnly) : []),
  ]);
  let bottom = 0;
  return contents.map((content) => {
    const height = content.kind === "lane" ? laneHeight(content.lane.track) : HEIGHTS[content.kind];
    bottom += height;
    return { ...content, top: bottom - height, height };
  });
}

export function rowOf(rows: Row[], { group, track }: Lane): Row | undefined {
  return rows.find(
    (row) => row.kind === "lane" && row.lane.group === group && row.lane.track.id === track.id,
  );
}
