/** What the timeline shows when it opens: what the address asks for, or else where the work is. */
import type { Manifest } from "../data/trace";
import { totalActivity } from "../ui/activity";
import { largest, sum } from "../ui/numbers";
import type { Model } from "./model";
import type { Group } from "./rows";
import { type Direction, findSpan } from "./search";
import type { Range } from "./viewport";

const GROUPS_OPEN = 4;
/** Start-up can be nearly all of a short trace, so the first view may leave out this much work. */
const WORK_LEFT_OUT = 0.25;

/** The shortest run of buckets with most of the GPU time, unless that is much of the trace. */
function busyRange({ activity, view }: Model): Range {
  const buckets = totalActivity(activity);
  const wanted = sum(buckets, (ns) => ns) * (1 - WORK_LEFT_OUT);
  let best = { first: 0, end: Infinity };
  for (let first = 0, end = 0, held = 0; wanted > 0 && first < buckets.length; first++) {
    while (held < wanted && end < buckets.length) held += buckets[end++] ?? 0;
    if (held >= wanted && end - first <= best.end - best.first) best = { first, end };
    held -= buckets[first] ?? 0;
  }
  const time = (bucket: number) => activity.from_ns + bucket * activity.bucket_ns;
  const range = { start: time(best.first), end: time(best.end) };
  return range.end - range.start < (view.whole.end - view.whole.start) / 2 ? range : view.whole;
}

/** The indexes of the processes that are open at first. */
export function firstProcesses({ processes }: Manifest): number[] {
  const hasWork = largest(processes, ({ kernels }) => kernels) > 0;
  return processes
    .flatMap(({ kernels }, index) => (kernels || !hasWork ? index : []))
    .slice(0, GROUPS_OPEN);
}

function groupsToOpen({ groups, manifest }: Model, asked: string | null): Group[] {
  const group = asked === null ? undefined : groups[Number(asked)];
  return group ? [group] : firstProcesses(manifest).flatMap((index) => groups[index] ?? []);
}

/** The nearest match of the query in the open processes, on tracks of one kind or of any. */
export function findMatch(model: Model, from: number, direction: Direction, kind?: string) {
  const lanes = model.openGroups.flatMap((group) => group.lanes());
  return findSpan(
    lanes.filter(({ track }) => track.kind === (kind ?? track.kind)),
    from,
    direction,
    ({ tile, site, lane }) => model.query?.matches(tile, site, lane.group.paths) ?? true,
  );
}

/** An instance from the middle of the run: the longest of a few, as a line has small ones too. */
async function showEvidence(model: Model, kind: string): Promise<void> {
  const middle = model.manifest.focus_ns;
  let next =
    (await findMatch(model, middle, 1, kind)) ?? (await findMatch(model, middle + 1, -1, kind));
  let longest = next;
  for (let i = 0; next && longest && i < 16; i++) {
    if (next.end - next.start > longest.end - longest.start) longest = next;
    next = await findMatch(model, next.start, 1, kind);
  }
  if (!longest) return;
  model.view.fit(longest, 0.2);
  model.select(longest);
}

export async function open(model: Model, settings: URLSearchParams): Promise<void> {
  const [start = NaN, end = NaN] = ["from", "to"].map((key) => Number(settings.get(key) ?? NaN));
  model.view.fit(start < end && Number.isFinite(end - start) ? { start, end } : busyRange(model));
  const groups = groupsToOpen(model, settings.get("process"));
  await Promise.all(groups.map((group) => model.setOpen(group, true)));
  const kind = settings.get("go");
  if (kind) await showEvidence(model, kind);
}
