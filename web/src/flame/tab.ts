/** The flame graph's controls, and what it shows for them. */
import { type Child, el, fill, isShortcut } from "../ui/dom";
import * as format from "../ui/format";
import { remember, type Tab, type Visit } from "../ui/route";
import { card, emptyState, heading, later, legend, searchBox, toggle } from "../ui/widgets";
import { amountOf, drawChart } from "./chart";
import { listMeasures, type Measure } from "./measures";
import { buildTree, type FlameNode, FRAME_COLORS, matchedWidth, type Shape } from "./tree";

class FlameGraph {
  readonly element = el("div", "stack");
  /** Draws the graph of the latest measure and shape again, once it is there. */
  private draw: ((focus?: FlameNode) => void) | undefined;
  private root: FlameNode | undefined;

  constructor(
    private measure: Measure,
    private shape: Shape,
    private query: string,
  ) {}

  rebuild(measure = this.measure, shape: Partial<Shape> = {}): void {
    this.measure = measure;
    this.shape = { ...this.shape, ...shape };
    const { showsLibraries, isBottomUp } = this.shape;
    remember({
      of: measure.id,
      libraries: showsLibraries ? "1" : null,
      up: isBottomUp ? "1" : null,
    });
    fill(this.element, later(this.build(measure)));
  }

  search(query: string): void {
    this.query = query;
    remember({ find: query });
    this.draw?.();
  }

  zoomOut(): void {
    this.draw?.(this.root);
  }

  private async build(measure: Measure): Promise<Child> {
    const root = buildTree(await measure.leaves(), this.shape);
    if (!root.width)
      return emptyState("Nothing to draw", `The trace has none of this: ${measure.title}.`);
    const holder = el("div");
    let focus = root;
    const draw = (node = focus) => {
      focus = node;
      const chart = drawChart({ root, focus, measure, query: this.query, onZoom: draw });
      fill(holder, card(this.caption(root, measure), legend(Object.values(FRAME_COLORS)), chart));
    };
    if (measure === this.measure) [this.root, this.draw] = [root, draw];
    draw();
    return holder;
  }

  private caption(root: FlameNode, measure: Measure): Child {
    const matched = this.query ? matchedWidth(root, this.query) : 0;
    const amount = format.estimate(measure.format(matched), root.isEstimated);
    const found = matched ? `${amount} matches, ${format.share(matched / root.width)}` : "no match";
    return [
      `${measure.title}: ${amountOf(root, measure)}`,
      this.query && el("span", "found", found),
    ];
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

async function render({ manifest, settings, signal }: Visit): Promise<Child> {
  const measures = await listMeasures(manifest);
  const first = measures.find(({ id }) => id === settings.get("of")) ?? measures[0];
  const shape = { showsLibraries: settings.has("libraries"), isBottomUp: settings.has("up") };
  const query = settings.get("find") ?? "";
  signal.throwIfAborted();

  const graph = new FlameGraph(first, shape, query);
  graph.rebuild();
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Escape" && isShortcut(event)) graph.zoomOut();
  };
  addEventListener("keydown", onKey, { signal });
  return [
    heading(
      "Flame graph",
      "Call paths, each as wide as what it cost. Click a frame to zoom in.",
      toggle("Library frames", shape.showsLibraries, (showsLibraries) =>
        graph.rebuild(undefined, { showsLibraries }),
      ),
      toggle("Bottom up", shape.isBottomUp, (isBottomUp) =>
        graph.rebuild(undefined, { isBottomUp }),
      ),
      measureMenu(measures, first, (measure) => graph.rebuild(measure)),
      searchBox("Find a frame or kernel", query, (text) => graph.search(text)),
    ),
    graph.element,
  ];
}

export const flameTab: Tab = { id: "flame", title: "Flame graph", render };
