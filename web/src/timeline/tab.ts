/** Puts the timeline together, and keeps its parts up to date with the model. */
import { type Activity, readActivity } from "../data/trace";
import { type Child, el, fill } from "../ui/dom";
import * as format from "../ui/format";
import { keyList, TIMELINE_KEYS } from "../ui/help";
import type { Tab, Visit } from "../ui/route";
import { onThemeChange } from "../ui/theme";
import { emptyState, failure, searchBox, toggle } from "../ui/widgets";
import { Input } from "./input";
import { rowLabels } from "./labels";
import { Minimap } from "./minimap";
import { isSpan, Model, type ModelListener } from "./model";
import { findMatch, open } from "./opening";
import { paint, RULER_HEIGHT } from "./paint";
import { Pen } from "./pen";
import { rangeDetails } from "./range_details";
import { rowOf } from "./rows";
import { type Direction, Query } from "./search";
import { spanDetails } from "./span_details";

/** Browsers limit how often an address may change. */
const REMEMBER_AFTER_MS = 200;
const LIMITED = "This file has no finer detail here. kernpath view has it.";
const SKETCHED = "This is only how busy each stream was. Its events are being read.";

/** A change costs a layout, even to the same text. */
function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

class Timeline implements ModelListener {
  private readonly model: Model;
  private readonly minimap: Minimap;
  private readonly canvas = el("canvas");
  private readonly pen = new Pen(this.canvas);
  private readonly labels = el("div", "labels");
  private readonly scale = el("b");
  private readonly corner = el("div", "corner", el("span", "", this.scale, " in view"));
  private readonly scroller = el(
    "div",
    "tracks",
    el("div", "", this.corner, this.labels),
    this.canvas,
  );
  private readonly panel = el("div", "panel");
  private readonly remark = el("div", "remark");
  private readonly above = el("div", "above");
  private readonly failures = el("div");
  private frame = 0;
  private timer = 0;

  constructor(
    private readonly visit: Visit,
    activity: Activity,
  ) {
    this.model = new Model(visit.manifest, activity, this);
    this.minimap = new Minimap(this.model);
  }

  start(): Child {
    const { model, canvas, scroller } = this;
    const { settings, signal } = this.visit;
    new Input(model, canvas, scroller).listen(signal);
    new ResizeObserver(() => this.onPicture()).observe(scroller);
    scroller.addEventListener("scroll", () => this.onPicture());
    onThemeChange(() => this.onPicture(), signal);
    const search = this.searchBox(settings.get("find") ?? "");
    this.corner.append(this.streamsToggle(settings.has("streams")));
    this.onSelection();
    void model.during(open(model, settings));
    return [
      this.failures,
      fill(this.above, search, this.minimap.element, this.remark),
      scroller,
      this.panel,
    ];
  }

  onPicture(): void {
    this.canvas.ariaBusy = "true";
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  onRows(): void {
    fill(this.labels, rowLabels(this.model));
  }

  onSelection(): void {
    const { model, scroller } = this;
    const { selection } = model;
    if (!isSpan(selection)) {
      fill(this.panel, selection ? rangeDetails(model, selection) : keyList(TIMELINE_KEYS));
      return;
    }
    fill(this.panel, spanDetails(model, selection));
    const { top = 0, height = 0 } = rowOf(model.rows, selection.lane) ?? {};
    const least = top + height + RULER_HEIGHT - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), top);
  }

  onFailure(error: unknown): void {
    fill(this.failures, failure(error));
  }

  private draw(): void {
    const { model, canvas, scroller } = this;
    this.frame = 0;
    if (this.visit.signal.aborted) return;
    canvas.style.height = `${scroller.clientHeight}px`;
    const pieces = paint(this.pen, model, scroller.scrollTop);
    this.minimap.update();
    setText(this.scale, format.duration(model.view.span));
    this.above.classList.toggle("busy", model.isBusy);
    const isSketched = model.openGroups.some((group) => group.isSketched);
    const isLimited = pieces.some((piece) => piece.isLimited);
    setText(this.remark, isSketched ? SKETCHED : isLimited ? LIMITED : "");
    canvas.ariaBusy = String(model.isBusy);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rememberView(), REMEMBER_AFTER_MS);
  }

  private rememberView(): void {
    const { from, to } = this.model.view;
    this.visit.remember({ from: from.toFixed(0), to: to.toFixed(0), go: null });
  }

  private streamsToggle(isOn: boolean): HTMLElement {
    this.model.showStreamsOnly(isOn);
    return toggle("GPU only", isOn, (only) => {
      this.model.showStreamsOnly(only);
      this.visit.remember({ streams: only ? "1" : null });
    });
  }

  private searchBox(first: string): HTMLElement {
    const { model } = this;
    const onInput = (text: string) => {
      model.query = text ? new Query(text) : null;
      this.visit.remember({ find: text });
      this.onPicture();
    };
    const input = searchBox("Find a name or line", first, onInput);
    input.addEventListener("keydown", ({ key, shiftKey }) => {
      input.ariaInvalid = null;
      if (key === "Enter") void this.goToMatch(input, shiftKey ? -1 : 1);
    });
    onInput(first);
    return input;
  }

  private async goToMatch(input: HTMLElement, direction: Direction): Promise<void> {
    const { model } = this;
    const from = model.selection?.start ?? (direction > 0 ? model.view.from : model.view.to);
    input.ariaInvalid = String(!(await model.revealFound(findMatch(model, from, direction))));
  }
}

export const timelineTab: Tab = {
  id: "timeline",
  title: "Timeline",
  async render(visit) {
    const { processes, from_ns, to_ns } = visit.manifest;
    if (!processes.length || from_ns >= to_ns)
      return emptyState("No timeline", "Nothing was recorded in this trace.");
    const activity = await readActivity();
    visit.signal.throwIfAborted();
    return new Timeline(visit, activity).start();
  },
};
