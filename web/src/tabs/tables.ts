/** Every view of `kernpath report`, as sortable tables. */
import { readReport } from "../data/reports";

import { type Child, el, fill, link } from "../ui/dom";
import { capitalized } from "../ui/format";
import { reportTables } from "../ui/report_table";
import { address, type Tab, type Visit } from "../ui/route";
import { emptyState, heading, later, remarks, searchBox } from "../ui/widgets";

/** The overview has them, in a form that suits their long texts. */
const NO_TABLE = ["findings"];

async function viewContent({ manifest, settings, remember }: Visit, view: string): Promise<Child> {
  const firstQuery = settings.get("find") ?? "";
  const report = await readReport(view);
  const command = `kernpath report ${view}`;
  if (!report) return emptyState("This page does not have that view", "The terminal may.", command);

  const tables = el("div", "stack");
  function show(query: string): void {
    const found = report && reportTables(report, query);
    const why = query
      ? "No name or call path holds that text."
      : "The trace has nothing for this view.";
    fill(tables, found?.length ? found : emptyState("No rows", why));
  }
  const search = searchBox("Filter by name or line", firstQuery, (find) => {
    remember({ find });
    show(find);
  });
  show(firstQuery);
  return [
    heading(capitalized(manifest.summaries[view] ?? view), el("code", "", command), search),
    remarks(manifest, report),
    tables,
  ];
}

export const tablesTab: Tab = {
  id: "tables",
  title: "Tables",
  render(visit) {
    const { manifest, settings, remember } = visit;
    const views = manifest.views.filter((view) => !NO_TABLE.includes(view));
    const open = views.find((view) => view === (settings.get("view") ?? "kernels")) ?? "summary";
    const entries = views.map((view) => {
      const entry = link("", address("tables", { view }), view);
      entry.ariaCurrent = view === open ? "page" : null;
      return entry;
    });
    remember({ view: open });
    const content = later(viewContent(visit, open));
    return el("div", "with-sidebar", el("aside", "sidebar", entries), content);
  },
};
