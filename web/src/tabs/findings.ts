/** Findings, each with links to where its evidence shows. */
import { type Finding, readReport } from "../data/reports";
import type { Manifest } from "../data/trace";
import { type Child, el, link } from "../ui/dom";
import * as format from "../ui/format";
import { frameLabel, frameText, ownLine } from "../ui/frames";
import { address } from "../ui/route";
import { kernelName, prose, remarks } from "../ui/widgets";

type Evidence = [label: string, address: string];

function kernelEvidence(kernel: string, { views, processes }: Manifest): Evidence[] {
  const evidence: (Evidence | false)[] = [
    views.includes("lines") && ["Source and stalls", address("source", { kernel })],
    views.includes("counters") && [
      "Counters",
      address("tables", { view: "counters", find: kernel }),
    ],
    ["Kernel table", address("tables", { view: "kernels", find: kernel })],
    processes.some((process) => process.has_timeline) && [
      "Show in the timeline",
      address("timeline", { find: kernel, go: "work" }),
    ],
  ];
  return evidence.filter((each) => each !== false);
}

function evidenceOf({ id, stack, kernel }: Finding, manifest: Manifest): Evidence[] {
  const frame = ownLine(stack);
  const find = frame ? frameText(frame) : null;
  const timeline = (go: string): Evidence => [
    "Show in the timeline",
    address("timeline", { find, go }),
  ];
  switch (id) {
    case "straggler":
      return [["Ranks side by side", address("ranks")]];
    case "leak":
      return [["Memory by call path", address("tables", { view: "memory", find })]];
    case "small-copies":
    case "pageable-copy":
    case "no-overlap":
      return [timeline("work"), ["Copies", address("tables", { view: "copies" })]];
    case "sync-in-loop":
      // Its gain is the idle time after the wait, which other lines are charged with.
      return [timeline("calls")];
    default:
      if (kernel !== null && id !== "tiny-kernels") return kernelEvidence(kernel, manifest);
      return [timeline("gaps"), ["Idle time at this line", address("flame", { of: "idle", find })]];
  }
}

function gain({ gain_ns, step_gain_ns, share, upper_bound }: Finding): Child {
  if (gain_ns === null) return el("div", "muted", `gain ${format.NOT_MEASURED}`);
  const sign = upper_bound ? "≤" : "≈";
  const time =
    step_gain_ns === null
      ? `${format.duration(gain_ns)} in all`
      : `${format.duration(step_gain_ns)} a step`;
  return [
    share !== null && el("div", "value", `${sign} ${format.share(share)}`),
    el("div", "muted", `${sign} ${time}`),
  ];
}

function findingItem(finding: Finding, manifest: Manifest): HTMLElement {
  const frame = ownLine(finding.stack);
  const where = [frame && frameLabel(frame), finding.kernel !== null && kernelName(finding.kernel)];
  const links = evidenceOf(finding, manifest).map(([label, to]) => link("button", to, label));
  const text = el(
    "div",
    "",
    el("h3", "", finding.title, el("span", "tag", finding.id)),
    el("p", "where", where),
    el("p", "", prose(finding.evidence)),
    el("p", "muted", prose(finding.advice)),
    finding.confirm && el("p", "muted", "To confirm: ", el("code", "", finding.confirm)),
  );
  return el(
    "article",
    "finding",
    el("div", "gain", gain(finding)),
    text,
    el("div", "evidence", links),
  );
}

export async function findings(manifest: Manifest): Promise<Child> {
  const report = await readReport("findings");
  const items = report?.rows.map((finding) => findingItem(finding, manifest)) ?? [];
  const none = report
    ? "No known fault was found."
    : "Findings were not worked out for this trace.";
  return [items.length ? items : el("p", "nothing", none), remarks(manifest, report)];
}
