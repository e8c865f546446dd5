/** The stretch of time that is in view. */
import { clamp } from "../ui/numbers";

const LEAST_SPAN_NS = 100;

export interface Range {
  start: number;
  end: number;
}

export class Viewport {
  from = 0;
  to = 0;
  /** In CSS pixels. */
  width = 1;

  constructor(
    readonly whole: Range,
    private readonly onChange: () => void,
  ) {}

  get span(): number {
    return this.to - this.from;
  }

  get nsPerPixel(): number {
    return this.span / this.width;
  }

  x(time: number): number {
    return (time - this.from) / this.nsPerPixel;
  }

  time(x: number): number {
    return this.from + x * this.nsPerPixel;
  }

  /** Keeps to the trace, by moving the range before shrinking it. */
  show(from: number, to: number): void {
    const span = this.allowed(to - from);
    this.from = Math.max(this.whole.start, Math.min((from + to - span) / 2, this.whole.end - span));
    this.to = this.from + span;
    this.onChange();
  }

  /** Centres a range, so that it fills `share` of the width. */
  fit({ start, end }: Range, share = 1): void {
    const margin = ((end - start) * (1 / share - 1)) / 2;
    this.show(start - margin, end + margin);
  }

  centre(time: number): void {
    this.show(time - this.span / 2, time + this.span / 2);
  }

  pan(pixels: number): void {
    this.show(this.time(pixels), this.time(pixels + this.width));
  }

  /** The time at `x` stays there. A factor above 1 zooms out. */
  zoom(factor: number, x: number): void {
    const span = this.allowed(this.span * factor);
    const from = this.time(x) - (span * x) / this.width;
    this.show(from, from + span);
  }

  private allowed(span: number): number {
    return clamp(span, LEAST_SPAN_NS, Math.max(LEAST_SPAN_NS, this.whole.end - this.whole.start));
  }
}
