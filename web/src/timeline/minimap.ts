/** The whole trace in a strip, with a frame around what is in view. A drag chooses a new range. */
import { activityChart, totalActivity } from "../ui/activity";
import { el, percent, styled } from "../ui/dom";
import { clamp } from "../ui/numbers";
import type { Model } from "./model";

const LEAST_DRAG = 4;

export class Minimap {
  readonly element: HTMLElement;
  private readonly frame = el("div", "frame");

  constructor(private readonly model: Model) {
    const { manifest, activity, view } = model;
    const element = el(
      "div",
      "minimap",
      activityChart(manifest, activity, totalActivity(activity)),
      this.frame,
    );
    const time = (x: number) =>
      view.whole.start + clamp(x / element.clientWidth, 0, 1) * this.wholeSpan;
    let startX = 0;
    element.addEventListener("pointerdown", ({ offsetX, pointerId }) => {
      startX = offsetX;
      element.setPointerCapture(pointerId);
      view.centre(time(offsetX));
    });
    element.addEventListener("pointermove", ({ offsetX, pointerId }) => {
      if (!element.hasPointerCapture(pointerId) || Math.abs(offsetX - startX) < LEAST_DRAG) return;
      view.show(time(Math.min(startX, offsetX)), time(Math.max(startX, offsetX)));
    });
    this.element = element;
  }

  update(): void {
    const { from, span, whole } = this.model.view;
    styled(this.frame, {
      left: percent((from - whole.start) / this.wholeSpan),
      width: percent(span / this.wholeSpan),
    });
  }

  private get wholeSpan(): number {
    return this.model.view.whole.end - this.model.view.whole.start;
  }
}
