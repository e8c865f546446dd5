/** Frames and call paths. */
import type { Frame } from "../data/trace";
import { button, type Child, el, fill, titled } from "./dom";
import { baseName, plural } from "./format";

export const NO_PATH = "no call path";
export const INFERRED = "another thread issued the work while this line waited";

/** As "train.py:12"; empty if the frame has no source. */
export function framePlace({ file, line }: Pick<Frame, "file" | "line">): string {
  return file === null ? "" : baseName(file) + (line === null ? "" : `:${line}`);
}

/** With the whole path of its file, or else of its module. */
export function wholePlace({ file, line, module }: Frame): string {
  return file === null ? (module ?? "") : file + (line === null ? "" : `:${line}`);
}

function frameName(frame: Frame): string {
  if (frame.kind === "region" || frame.kind === "graph") return `[${frame.function ?? ""}]`;
  if (frame.function !== null || frame.file !== null) return frame.function ?? "";
  const offset = frame.offset === null ? "" : `+0x${frame.offset.toString(16)}`;
  return baseName(frame.module ?? "unknown") + offset;
}

export function frameText(frame: Frame): string {
  return `${framePlace(frame)} ${frameName(frame)}`.trim();
}

/** The innermost frame of the user's own code, or the best that folding kept. */
export function ownLine(stack: Frame[] | null | undefined): Frame | undefined {
  const shown = (stack ?? []).filter((frame) => frame.shown).reverse();
  return shown.find(({ kind }) => ["python", "native", "kernel"].includes(kind)) ?? shown[0];
}

export function frameLabel(frame: Frame | undefined): HTMLElement {
  if (!frame) return el("span", "muted", NO_PATH);
  const place = framePlace(frame);
  const label = el("span", "name", place && [el("b", "", place), " "], frameName(frame));
  return titled(label, `${frameName(frame)} ${wholePlace(frame)}`);
}

/** Outermost frame first, and folded until the reader asks for the rest. */
export function callPath(stack: Frame[] | null): HTMLElement {
  const frames = stack ?? [];
  const own = ownLine(frames);
  const folded = frames.filter((frame) => !frame.shown).length;
  const holder = el("div", "call-path");

  function item(frame: Frame): Child {
    const mark = frame.inferred && titled(el("span", "tag", "inferred"), INFERRED);
    return el("li", frame === own ? "own" : frame.shown ? "" : "muted", frameLabel(frame), mark);
  }
  function show(isWhole: boolean): void {
    const items = frames.filter((frame) => isWhole || frame.shown).map(item);
    const label = `${isWhole ? "Fold" : "Show"} ${plural(folded, "library frame")}`;
    fill(
      holder,
      items.length ? el("ol", "", items) : frameLabel(undefined),
      folded > 0 && button("quiet", label, () => show(!isWhole)),
    );
  }
  show(false);
  return holder;
}
