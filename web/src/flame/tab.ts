/** The flame graph's controls, and what it shows for them. */
import { readReport } from "../data/reports";
import { type Child, el, fill, isShortcut, titled } from "../ui/dom";
import * as format from "../ui/format";
import type { Tab, Visit } from "../ui/route";
import { table } from "../ui/table";
import {
  card,
  emptyState,
  heading,
  later,
  legend,
  remarks,
  searchBox,
  shareWithBar,
  swatch,
  toggle,
} from "../ui/widgets";
import { amountOf, type Chart, drawChart } from "./chart";
import { listMeasures, type Measure } from "./measures";
import {
  buildTree,
  endsUnder,
  type FlameNode,
  FRAME_COLORS,
  matchedWidth,
  type Shape,
} from "./tree";

function caption({ root, measure, query }: Chart): Child {
  const matched = query ? matchedWidth(root, query) : 0;
  const amount = format.estimate(measure.format(matched), root.isEstimated);
  const found = matched ? `${amount} matches, ${format.share(matched / root.width)}` : "no match";
  return [`${measure.title}: ${amountOf(root, measure)}`, query && el("span", "found", found)];
}

/** Many paths end in one kernel, and each may be too narrow to read. */
function endsTable({ focus, measure }: Chart): Child {
  const name = (end: FlameNode) => titled(el("span", "", swatch(end.color), end.label), end.whole);
  const content = table<FlameNode>({
    rows: endsUnder(focus),
    rowsAtFirst: 10,
    columns: [
      {
        title: "share",
        kind: "amount",
        value: (end) => end.width,
        cell: (end) => shareWithBar(end.width / focus.width),
      },
      {
        title: "amount",
        kind: "amount",
        value: (end) => (end.weighted === null ? end.width : end.weighted / end.width),
        cell: (end) => amountOf(end, measure),
      },
      { title: "name", kind: "name", value: (end) => end.label, cell: name },
    ],
  });
  return card(
    el("span", "name", `Where the paths end${focus.parent ? `, under ${focus.label}` : ""}`),
    null,
    content,
  );
}

class FlameGraph {
  readonly element = el("div");
  private readonly holder = el("div", "stack");
  private chart: Chart | undefined;

  constructor(
    private readonly visit: Visit,
    private measure: Measure,
    private shape: Shape,
    private query: string,
  ) {}

  rebuild(shape: Partial<Shape>, measure = this.measure): void {
    this.measure = measure;
    this.shape = { ...this.shape, ...shape };
    const { showsLibraries, isBottomUp } = this.shape;
    this.visit.remember({
      of: measure.id,
      libraries: showsLibraries ? "1" : null,
      up: isBottomUp ? "1" : null,
    });
    fill(this.element, later(this.build(measure)));
  }

  search(query: string): void {
    this.query = query;
    this.visit.remember({ find: query });
    if (this.chart) this.draw({ ...this.chart, query });
  }

  /** By default, all the way out. */
  zoom(focus?: FlameNode): void {
    if (this.chart) this.draw({ ...this.chart, focus: focus ?? this.chart.root });
  }

  private async build(measure: Measure): Promise<Child> {
    const notices = remarks(this.visit.manifest, await readReport(measure.view));
    const root = buildTree(await measure.leaves(), this.shape);
    if (measure !== this.measure) return null;
    if (!root.width) return emptyState("Nothing to draw", `${measure.title}: the trace has none.`);
    this.draw({ root, focus: root, measure, query: this.query, onZoom: (node) => this.zoom(node) });
    return el("div", "stack", notices, this.holder);
  }

  private draw(chart: Chart): void {
    this.chart = chart;
    // Idle time ends in causes, which have colours of their own.
    const colors = Object.values(FRAME_COLORS).filter(
      (entry) => entry !== FRAME_COLORS.work || chart.measure.view !== "idle",
    );
    fill(
      this.holder,
      card(caption(chart), legend(colors), drawChart(chart)),
      !this.shape.isBottomUp && endsTable(chart),
    );
  }
}

function measureMenu(measures: Measure[], first: Measure, onChoice: (measure?: Measure) => void) {
  const options = (isCounter: boolean) =>
    measures
      .filter((measure) => Boolean(measure.isCounter) === isCounter)
      .map((measure) =>
        Object.assign(el("option", "", measure.title), { selected: measure === first }),
      );
  const counters = Object.assign(el("optgroup", "", options(true)), { label: "Counters" });
  const menu = el("select", "", options(false), counters.hasChildNodes() && counters);
  menu.ariaLabel = "Measure";
  menu.addEventListener("change", () => onChoice(measures[menu.selectedIndex]));
  return menu;
}

async function render(visit: Visit): Promise<Child> {
  const { manifest, settings, signal } = visit;
  const measures = await listMeasures(manifest);
  const first = measures.find(({ id }) => id === settings.get("of")) ?? measures[0];
  const shape = { showsLibraries: settings.has("libraries"), isBottomUp: settings.has("up") };
  const query = settings.get("find") ?? "";

  const graph = new FlameGraph(visit, first, shape, query);
  graph.rebuild({});
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Escape" && isShortcut(event)) graph.zoom();
  };
  addEventListener("keydown", onKey, { signal });
  return [
    heading(
      "Flame graph",
      "Call paths, each as wide as what it cost. Click a frame to zoom in.",
      toggle("Library frames", shape.showsLibraries, (showsLibraries) =>
        graph.rebuild({ showsLibraries }),
      ),
      toggle("Bottom up", shape.isBottomUp, (isBottomUp) => graph.rebuild({ isBottomUp })),
      measureMenu(measures, first, (measure) => graph.rebuild({}, measure)),
      searchBox("Find a frame or kernel", query, (text) => graph.search(text)),
    ),
    graph.element,
  ];
}

export const flameTab: Tab = { id: "flame", title: "Flame graph", render };
