/** The pointer, the wheel and the keys, as Perfetto and Nsight Systems have them. */
import { isShortcut } from "../ui/dom";
import { clamp } from "../ui/numbers";
import { hideTooltip, showTooltip } from "../ui/tooltip";
import { isSpan, type Model } from "./model";
import { RULER_HEIGHT } from "./paint";
import { probe } from "./probe";
import { type Direction, findSpan } from "./search";

const LEAST_DRAG = 4;
const CLICK_ZOOM = 1 / 16;
const ZOOM_PER_WHEEL_PIXEL = 0.003;
const WHEEL_LINE_PIXELS = 32;
/** While a key is held, for each millisecond. */
const KEY_SPEED = { zoom: 0.004, pan: 1.2 };
/** A tap moves as far as holding for this long, and one slow frame no further. */
const TAP_MS = 60;

/** By the keys' places, so that they form a cross in any layout. */
const MOVES = new Map([
  ["KeyW", { zoom: -1, pan: 0 }],
  ["KeyS", { zoom: 1, pan: 0 }],
  ["KeyA", { zoom: 0, pan: -1 }],
  ["KeyD", { zoom: 0, pan: 1 }],
]);

export class Input {
  /** Where the pointer is, while it is over the canvas. */
  private pointerX: number | undefined;
  private drag: { startX: number; pans: boolean; hasMoved: boolean } | undefined;
  private readonly held = new Set<string>();
  private frame = 0;

  constructor(
    private readonly model: Model,
    private readonly canvas: HTMLCanvasElement,
    private readonly scroller: HTMLElement,
  ) {}

  listen(signal: AbortSignal): void {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    canvas.addEventListener("pointermove", (event) => this.onMove(event));
    canvas.addEventListener("pointerup", (event) => this.onRelease(event));
    canvas.addEventListener("pointerleave", () => this.onLeave());
    canvas.addEventListener("dblclick", () => this.fitSelection());
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    addEventListener("keydown", (event) => this.onKey(event), { signal });
    addEventListener("keyup", ({ code }) => this.held.delete(code), { signal });
    addEventListener("blur", () => this.held.clear(), { signal });
    signal.addEventListener("abort", () => this.held.clear());
  }

  private probe({ offsetX, offsetY }: PointerEvent) {
    if (offsetY < RULER_HEIGHT) return undefined;
    return probe(this.model, offsetX, offsetY - RULER_HEIGHT + this.scroller.scrollTop);
  }

  private onPress(event: PointerEvent): void {
    if (event.button > 1) return;
    const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
    this.drag = { startX: event.offsetX, pans, hasMoved: false };
    this.pointerX = event.offsetX;
    this.canvas.setPointerCapture(event.pointerId);
  }

  private onMove(event: PointerEvent): void {
    const { drag, model } = this;
    const x = event.offsetX;
    const moved = x - (this.pointerX ?? x);
    this.pointerX = x;
    const found = drag ? undefined : this.probe(event);
    this.canvas.style.cursor = found?.span ? "pointer" : found?.isMerged ? "zoom-in" : "";
    if (found) showTooltip(event, found.description);
    else hideTooltip();

    if (!drag) return;
    drag.hasMoved ||= Math.abs(x - drag.startX) >= LEAST_DRAG;
    if (drag.pans) model.view.pan(-moved);
    else if (drag.hasMoved) {
      const ends = [drag.startX, x].map((end) =>
        Math.round(model.view.time(clamp(end, 0, model.view.width))),
      );
      model.dragged = { start: Math.min(...ends), end: Math.max(...ends) };
      model.listener.onPicture();
    }
  }

  private onRelease(event: PointerEvent): void {
    const { drag, model } = this;
    const { dragged } = model;
    this.drag = undefined;
    model.dragged = null;
    if (dragged) model.select(dragged);
    if (!drag || drag.hasMoved) return;
    const found = this.probe(event);
    if (found?.isMerged) model.view.zoom(CLICK_ZOOM, event.offsetX);
    else model.select(found?.span ?? null);
  }

  private onLeave(): void {
    this.pointerX = undefined;
    hideTooltip();
  }

  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    hideTooltip();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (Math.abs(across) > Math.abs(down)) this.model.view.pan(across);
    else if (event.shiftKey) this.model.view.pan(down);
    else this.model.view.zoom(Math.exp(down * ZOOM_PER_WHEEL_PIXEL), event.offsetX);
  }

  private onKey(event: KeyboardEvent): void {
    if (!isShortcut(event)) return;
    const { model } = this;
    if (MOVES.has(event.code)) this.hold(event.code);
    else if (event.key.toLowerCase() === "f") this.fitSelection();
    else if (event.key === "0") model.view.fit(model.view.whole);
    else if (event.key === "Escape") model.select(null);
    else if (event.key === "," || event.key === ".")
      this.selectNeighbour(event.key === "." ? 1 : -1);
  }

  private hold(code: string): void {
    if (this.held.has(code)) return;
    this.held.add(code);
    hideTooltip();
    this.move(code, TAP_MS);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame((now) => this.glide(now, now));
  }

  private glide(before: number, now: number): void {
    for (const code of this.held) this.move(code, Math.min(now - before, TAP_MS));
    if (this.held.size) this.frame = requestAnimationFrame((next) => this.glide(now, next));
  }

  private move(code: string, milliseconds: number): void {
    const { view } = this.model;
    const { zoom = 0, pan = 0 } = MOVES.get(code) ?? {};
    view.zoom(Math.exp(zoom * KEY_SPEED.zoom * milliseconds), this.pointerX ?? view.width / 2);
    view.pan(pan * KEY_SPEED.pan * milliseconds);
  }

  private fitSelection(): void {
    if (this.model.selection) this.model.view.fit(this.model.selection, 0.6);
  }

  private selectNeighbour(direction: Direction): void {
    const { selection } = this.model;
    if (isSpan(selection))
      void this.model.revealFound(findSpan([selection.lane], selection.start, direction));
  }
}
