/** The timeline's state. Input changes it, and the canvas and the panels show it. */
import type { Activity, Manifest } from "../data/trace";
import { Group, layOut, type Placed, type Row } from "./rows";
import type { Query } from "./search";
import { type Range, Viewport } from "./viewport";

export type Selection = Placed | Range | null;

export interface ModelListener {
  /** The canvas is out of date. */
  onPicture(): void;
  onRows(): void;
  onSelection(): void;
  onFailure(error: unknown): void;
}

export function isSpan(selection: Selection): selection is Placed {
  return selection !== null && "lane" in selection;
}

export class Model {
  readonly view: Viewport;
  readonly groups: Group[];
  rows: Row[] = [];
  query: Query | null = null;
  selection: Selection = null;
  /** The work whose launch is drawn as an arrow. */
  linked: Placed | null = null;
  /** A range that is still being dragged. */
  dragged: Range | null = null;
  private hasStreamsOnly = false;
  private tasks = 0;

  constructor(
    readonly manifest: Manifest,
    readonly activity: Activity,
    readonly listener: ModelListener,
  ) {
    const onTile = () => listener.onPicture();
    const onFailure = (error: unknown) => listener.onFailure(error);
    this.view = new Viewport({ start: manifest.from_ns, end: manifest.to_ns }, onTile);
    this.groups = manifest.processes.map(
      (process, index) => new Group(index, process, manifest, { onTile, onFailure }),
    );
  }

  get openGroups(): Group[] {
    return this.groups.filter((group) => group.isOpen);
  }

  get isBusy(): boolean {
    return (
      this.tasks > 0 ||
      this.openGroups.some(({ layers }) => layers.some((layer) => layer.isReading))
    );
  }

  /** The timeline is busy until the task ends, and shows its failure. */
  async during<T>(task: Promise<T>): Promise<T | undefined> {
    this.tasks++;
    this.listener.onPicture();
    try {
      return await task;
    } catch (error) {
      this.listener.onFailure(error);
      return undefined;
    } finally {
      this.tasks--;
      this.listener.onPicture();
    }
  }

  async setOpen(group: Group, isOpen: boolean): Promise<void> {
    group.isOpen = isOpen;
    this.layOut();
    if (isOpen) await this.during(group.read(() => this.layOut()));
  }

  showStreamsOnly(isOn: boolean): void {
    this.hasStreamsOnly = isOn;
    this.layOut();
  }

  select(selection: Selection): void {
    this.selection = selection;
    this.link(isSpan(selection) ? selection : null);
    this.listener.onSelection();
  }

  link(work: Placed | null): void {
    this.linked = work;
    this.listener.onPicture();
  }

  /** Selects a span, and moves as little as it takes to see it. */
  reveal(span: Placed): void {
    const { view } = this;
    const pixels = (span.end - span.start) / view.nsPerPixel;
    if (pixels > 0 && pixels < 1) view.fit(span, 0.1);
    else if (span.end < view.from || span.start > view.to) view.centre(span.start);
    this.select(span);
  }

  /** Reveals what a search finds, and says whether it found something. */
  async revealFound(search: Promise<Placed | undefined>): Promise<boolean> {
    const span = await this.during(search);
    if (span) this.reveal(span);
    return Boolean(span);
  }

  private layOut(): void {
    this.rows = layOut(this.groups, this.manifest, this.hasStreamsOnly);
    this.listener.onRows();
    this.listener.onPicture();
  }
}
