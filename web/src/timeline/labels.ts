/** The names beside the rows. */
import { processName } from "../data/trace";
import { button, el, styled, titled } from "../ui/dom";
import { capitalized } from "../ui/format";
import type { Model } from "./model";
import { formatValue, fullScale } from "./paint_points";
import type { Group, Row } from "./rows";
import type { Track } from "./tile";

const KIND_LABELS = new Map([
  ["regions", "Regions"],
  ["marks", "Marks"],
  ["calls", "API calls"],
  ["host", "Host samples"],
  ["gaps", "Idle, by cause"],
  ["steps", "Steps"],
]);

function laneLabel(track: Track, above: Row | undefined): HTMLElement {
  const isDeeper =
    track.depth > 0 && above?.kind === "lane" && above.lane.track.kind === track.kind;
  const name = KIND_LABELS.get(track.kind) ?? capitalized(track.name);
  const scale = track.points && el("small", "", `0–${formatValue(track, fullScale(track))}`);
  const label = el("div", "lane", !isDeeper && [el("span", "name", name), scale]);
  label.dataset.kind = track.kind;
  return label;
}

function processLabel(model: Model, group: Group): HTMLElement {
  const { process } = group;
  const text = [el("b", "", processName(process)), el("small", "name", process.host)];
  const label = button("process", text, () => void model.setOpen(group, !group.isOpen));
  label.ariaExpanded = String(group.isOpen);
  return titled(label, process.command ?? "");
}

function content(model: Model, row: Row, above: Row | undefined): HTMLElement {
  if (row.kind === "process") return processLabel(model, row.group);
  if (row.kind === "lane") return laneLabel(row.lane.track, above);
  return titled(
    el("div", "section", row.title && el("b", "", row.title), el("small", "name", row.remark)),
    row.remark,
  );
}

export function rowLabels(model: Model): HTMLElement[] {
  return model.rows.map((row, i) =>
    styled(content(model, row, model.rows[i - 1]), { height: `${row.height}px` }),
  );
}
