/** Ranks side by side: when each worked, and how long it waited for the others. */
import { type RankRow, readReport } from "../data/reports";
import { type Activity, type Manifest, processName, readActivity } from "../data/trace";
import { activityChart } from "../ui/activity";
import type { Color } from "../ui/colors";
import { type Child, el, link } from "../ui/dom";
import * as format from "../ui/format";
import { largest } from "../ui/numbers";
import { reportTables } from "../ui/report_table";
import { address, type Tab } from "../ui/route";
import { bar, card, emptyState, heading, legend, remarks } from "../ui/widgets";

const PARTS: { key: "transfer_ns" | "wait_ns" | "unmatched_ns"; label: string; color: Color }[] = [
  { key: "transfer_ns", label: "transfer", color: "teal" },
  { key: "wait_ns", label: "waiting for others", color: "orange" },
  { key: "unmatched_ns", label: "unmatched", color: "grey" },
];

function comparison(rows: RankRow[], manifest: Manifest, activity: Activity): Child {
  const longest = largest(rows, (row) => row.comm_ns);
  const latest = largest(rows, (row) => row.straggler);
  const indexes = new Map(manifest.processes.map(({ process }, index) => [process, index]));

  function line(row: RankRow): Child {
    const index = indexes.get(row.process) ?? -1;
    const chart = activityChart(
      manifest,
      activity,
      activity.busy_ns[index] ?? [],
      activity.bucket_ns,
    );
    const segments = PARTS.map(({ key, label, color }) => ({
      share: (row[key] ?? 0) / longest,
      color,
      describe: () => `${label}: ${format.duration(row[key])}`,
    }));
    const marked = (text: string) => format.estimate(text, row.estimated);
    const last = el(
      "span",
      "number",
      row.straggler === null ? format.NOT_MEASURED : marked(format.share(row.straggler)),
    );
    last.classList.add(latest > 0 && row.straggler === latest ? "latest" : "muted");
    return link(
      "rank",
      address("timeline", { process: String(index) }),
      el("b", "", processName(row)),
      chart,
      bar(...segments),
      el("span", "number", format.duration(row.comm_ns)),
      last,
    );
  }
  const titles = ["", "GPU work over time", "Time in NCCL", "", "Came last"];
  const byRank = [...rows].sort((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity));
  return el(
    "div",
    "ranks",
    el(
      "div",
      "rank titles",
      titles.map((title) => el("span", "", title)),
    ),
    byRank.map(line),
  );
}

export const ranksTab: Tab = {
  id: "ranks",
  title: "Ranks",
  applies: ({ processes }) => processes.some(({ rank }) => rank !== null),
  async render({ manifest }) {
    const [report, activity] = await Promise.all([readReport("ranks"), readActivity()]);
    if (!report?.rows.length) {
      const what =
        "With them, this tab shows which rank the others wait for in collectives, and why.";
      return emptyState(
        "This trace has no ranks",
        what,
        "kernpath record -- torchrun --nproc-per-node 8 train.py",
      );
    }
    return [
      heading(
        "Ranks",
        "The rank that comes last waits least. Click a rank for its timeline.",
        link("button", address("timeline", { streams: "1" }), "Compare their streams"),
      ),
      remarks(manifest, report),
      card("Side by side", legend(PARTS), comparison(report.rows, manifest, activity)),
      reportTables(report),
    ];
  },
};
