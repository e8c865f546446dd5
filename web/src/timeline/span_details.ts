/** The panel for one span: what it is, what launched or caused it, and its call path. */
import { shortName } from "../data/names";
import { readReport } from "../data/reports";
import { processName, readSourceText, type Frame } from "../data/trace";

import { button, type Child, el, link, titled } from "../ui/dom";
import * as format from "../ui/format";
import { callPath, frameLabel, frameText, ownLine, wholePlace } from "../ui/frames";
import { address } from "../ui/route";
import { facts, kernelName, later, swatch } from "../ui/widgets";
import type { Model } from "./model";
import { colorOf, spanLabel } from "./paint_spans";
import type { Placed } from "./rows";
import { findLaunch, findWork } from "./search";
import { nameOf } from "./tile";

const KIND_NAMES = new Map([
  ["calls", "API call"],
  ["gaps", "idle time"],
  ["host", "host sample"],
  ["marks", "mark"],
  ["regions", "region"],
  ["steps", "step"],
]);

function section(title: string, ...content: Child[]): HTMLElement {
  return el("section", "", el("h3", "", title), content);
}

function known<T>(value: T | null | undefined, show: (value: T) => Child): Child {
  return value === null || value === undefined ? null : show(value);
}

function ownFacts({ lane, track, site, start, end }: Placed): Child {
  const size = (dimensions: number[]) => dimensions.join(" × ");
  const regions = lane.group.paths.stack(site.region).map((frame) => frame.function);
  const length = format.estimate(
    format.duration(end - start),
    track.kind === "host" || site.estimated === true,
  );
  return facts([
    [
      "Duration",
      track.kind !== "marks" &&
        (site.unfinished ? `unfinished after ${length}` : el("b", "", length)),
    ],
    ["Start", format.instant(start)],
    [
      "On",
      track.kind === "work" &&
        `${track.name} of GPU ${track.device ?? ""}, ${processName(lane.group.process)}`,
    ],
    ["Grid", known(site.grid, size)],
    ["Block", known(site.block, size)],
    ["Registers", known(site.registers, format.count)],
    ["Shared memory", known(site.shared_bytes, format.bytes)],
    ["Size", known(site.bytes, format.bytes)],
    ["Graph", known(site.graph, String)],
    ["Result", site.result],
    ["State", site.state],
    ["Region", regions.join(" › ")],
  ]);
}

function launchSection(model: Model, work: Placed): Child {
  const { launch, site, tile, start } = work;
  if (!launch) return section("Launch", el("p", "muted", "The call that issued it is not known."));
  const call = button(
    "quiet",
    nameOf(tile, site.call),
    () => void model.revealFound(findLaunch(work)),
  );
  const lead = start - launch.start;
  return section(
    "Launch",
    facts([
      ["Call", call],
      ["Thread", known(site.tid, String)],
      ["Call took", format.duration(launch.end - launch.start)],
      ["Began", `${format.duration(Math.abs(lead))} ${lead < 0 ? "after" : "before"} the work`],
    ]),
  );
}

async function issuedWork(model: Model, call: Placed): Promise<Child> {
  const work = await findWork(call);
  if (!work) return el("p", "muted", "No work of this call was found near it.");
  if (model.selection === call) model.link(work);
  return facts([
    ["Work", button("quiet", kernelName(work.name), () => model.reveal(work))],
    ["Duration", format.duration(work.end - work.start)],
  ]);
}

async function causeMeaning(cause: string, isStartUp = false): Promise<Child> {
  const row = (await readReport("idle"))?.by_cause?.find((each) => each.cause === cause);
  if (isStartUp)
    return facts([
      ["Meaning", row?.meaning],
      ["Counted as", "start-up"],
    ]);
  if (!row) return null;
  const total = format.estimate(format.duration(row.total_ns), row.estimated);
  return facts([
    ["Meaning", row.meaning],
    ["In the trace", `${total}, ${format.share(row.share)} of idle time`],
  ]);
}

function relation(model: Model, span: Placed): Child {
  const { track, site, name, lane } = span;
  if (track.kind === "work") return launchSection(model, span);
  if (site.class === "launch" || site.class === "copy")
    return section("Issued", later(issuedWork(model, span)));
  if (track.kind !== "gaps") return null;
  const after = ownLine(lane.group.paths.stack(site.after));
  return section(
    `Cause: ${name}`,
    later(causeMeaning(name, site.start_up)),
    facts([["After", after && frameLabel(after)]]),
  );
}

async function lineText({ file, line }: Frame): Promise<Child> {
  const text = (await readSourceText()).get(file ?? "")?.get(line ?? 0);
  return text && el("code", "", text.trim());
}

function pathSections({ lane, site }: Placed): Child {
  const stack = lane.group.paths.stack(site.path);
  const frame = ownLine(stack);
  if (!frame) return null;
  return section(
    "Call path",
    el("p", "source-line", el("code", "", wholePlace(frame) || frameText(frame))),
    later(lineText(frame)),
    callPath(stack),
  );
}

function links({ track, name, lane, site }: Placed, { manifest }: Model): Child {
  const frame = ownLine(lane.group.paths.stack(site.path));
  if (track.kind === "gaps")
    return (
      frame &&
      link(
        "",
        address("flame", { of: site.start_up ? "start-up" : "idle", find: frameText(frame) }),
        "Idle time at this line",
      )
    );
  if (site.kind !== "kernel") return null;
  return [
    link("", address("tables", { view: "kernels", find: name }), "All its runs"),
    link("", address("flame", { find: name }), "All its callers"),
    manifest.views.includes("lines") &&
      link("", address("source", { kernel: name }), "Source and stalls"),
  ];
}

export function spanDetails(model: Model, span: Placed): Child {
  const { track, site, name } = span;
  const kind = KIND_NAMES.get(track.kind) ?? site.kind ?? track.kind;
  const title = titled(el("h2", "name", spanLabel(track.kind, shortName(name), site)), name);
  const color = colorOf(track.kind, span.tile.names[site.name ?? -1], site);
  return [
    el(
      "header",
      "",
      swatch(color),
      title,
      el("span", "tag", kind),
      el("div", "links", links(span, model)),
    ),
    el(
      "div",
      "sections",
      section(format.capitalized(kind), ownFacts(span)),
      relation(model, span),
      pathSections(span),
    ),
  ];
}
