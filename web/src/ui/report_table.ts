/** Draws any list of a report from its schema, so a new view or column needs no change here. */
import { shortName } from "../data/names";
import { type ColumnType, type Report, type Row, rowsOf } from "../data/reports";
import type { SchemaColumn, Stalls } from "../data/reports";
import type { Frame } from "../data/trace";
import { type Child, el, titled } from "./dom";
import * as format from "./format";
import { callPath, frameLabel, frameText, NO_PATH, ownLine } from "./frames";
import { stallBar, topStall } from "./stalls";
import { type Column, table } from "./table";
import { card, facts, kernelName, shareWithBar } from "./widgets";

/** How one type of value sorts and shows. It is never asked about null. */
interface CellType<V> {
  kind: Column<Row>["kind"];
  value(value: V): number | string;
  cell(value: V): Child;
  /** In an opened row, if that has room for more. */
  whole?(value: V): Child;
}

function amount(cell: (value: number) => Child): CellType<number> {
  return { kind: "amount", value: (value) => value, cell };
}

function text<V>(kind: "label" | "name", toText: (value: V) => string): CellType<V> {
  return {
    kind,
    value: toText,
    cell: (value) => titled(el("span", "", toText(value)), toText(value)),
  };
}

function nested(value: unknown): Child {
  if (typeof value === "number" || value === null) return format.real(value);
  if (typeof value !== "object") return typeof value === "string" ? value : JSON.stringify(value);
  return facts(Object.entries(value).map(([key, inner]) => [key, nested(inner)]));
}

function lineText(stack: Frame[]): string {
  const frame = ownLine(stack);
  return frame ? frameText(frame) : NO_PATH;
}

const CELL_TYPES: Record<ColumnType, CellType<never>> = {
  count: amount(format.count),
  duration: amount(format.duration),
  bytes: amount(format.bytes),
  rate: amount(format.rate),
  real: amount(format.real),
  share: amount(format.share),
  instant: { ...amount((ns) => format.instant(ns, 1000)), kind: "label" },
  label: { ...amount(String), kind: "label" },
  bool: text("label", (isSet: boolean) => (isSet ? "yes" : "no")),
  text: text("label", (value: string) => value),
  dimensions: text("label", (size: number[]) => size.join(" × ")),
  regions: text("name", (path: string[]) => path.join(" › ")),
  json: { ...text("name", (value: unknown) => JSON.stringify(value)), whole: nested },
  counters: { ...text("name", (value: unknown) => JSON.stringify(value)), whole: nested },
  kernel: {
    kind: "name",
    value: shortName,
    cell: kernelName,
    whole: (name: string) => el("code", "", name),
  },
  stack: {
    kind: "name",
    value: lineText,
    cell: (stack: Frame[]) => frameLabel(ownLine(stack)),
    whole: callPath,
  },
  stalls: {
    kind: "label",
    value: (stalls: Stalls) => topStall(stalls) ?? "",
    cell: (stalls: Stalls) => el("span", "with-bar", stallBar(stalls), topStall(stalls)),
    whole: nested,
  },
};

function columnTitle({ title, key }: SchemaColumn): string {
  return title ?? key.replace(/_ns$/, " time").replaceAll("_", " ");
}

function toColumn(column: SchemaColumn): Column<Row> {
  const { key, type } = column;
  const cells: CellType<unknown> =
    type === "share" && column.bar ? amount(shareWithBar) : CELL_TYPES[type];
  return {
    title: columnTitle(column),
    kind: cells.kind,
    value: (row) => (row[key] === null ? null : cells.value(row[key])),
    cell: (row) => cells.cell(row[key]),
  };
}

/** A column for each counter that some row has. */
function counterColumns(key: string, rows: Row[]): Column<Row>[] {
  const countersOf = (row: Row) => (row[key] ?? {}) as Record<string, number | null>;
  return [...new Set(rows.flatMap((row) => Object.keys(countersOf(row))))].map((name) => {
    const value = (row: Row) => countersOf(row)[name] ?? null;
    return { title: name, kind: "amount", value, cell: (row) => format.real(value(row)) };
  });
}

/** As in the terminal. A list that it draws in a way of its own has no titles, and shows all. */
function isShown(
  { key, type, title, use }: SchemaColumn,
  rows: Row[],
  hasTitles: boolean,
): boolean {
  if (type === "json" || key === "estimated") return false;
  if (!hasTitles || use === "set") return rows.some((row) => Boolean(row[key]));
  if (use === "varied") return rows.some((row) => row[key] !== rows[0]?.[key]);
  return use === "below" || (title !== null && use !== "full");
}

function details(columns: SchemaColumn[], row: Row): Child {
  const isLong = ({ key, type }: SchemaColumn) => row[key] !== null && "whole" in CELL_TYPES[type];
  const fact = (column: SchemaColumn): [string, Child] => {
    const cells: CellType<unknown> = CELL_TYPES[column.type];
    const value = row[column.key];
    if (value === null) return [column.key, el("span", "muted", format.NOT_MEASURED)];
    return [column.key, cells.whole?.(value) ?? cells.cell(value)];
  };
  return [
    el("div", "short-facts", facts(columns.filter((column) => !isLong(column)).map(fact))),
    facts(columns.filter(isLong).map(fact)),
  ];
}

function holds(value: unknown, wanted: string): boolean {
  if (typeof value === "string") return value.toLowerCase().includes(wanted);
  if (!Array.isArray(value)) return false;
  return value.some((item: Frame | string | number) =>
    holds(typeof item === "object" ? frameText(item) : item, wanted),
  );
}

/** A card with one list of a report, or nothing if none of its rows holds `query`. */
export function reportTable(report: Report<unknown>, part: string, query = ""): HTMLElement | null {
  const schema = report.schemas[part];
  const all = rowsOf(report, part);
  const wanted = query.toLowerCase();
  const rows = wanted ? all.filter((row) => Object.values(row).some((v) => holds(v, wanted))) : all;
  if (!schema || !rows.length) return null;

  const hasTitles = schema.columns.some(({ title }) => title !== null);
  const columns = schema.columns
    .filter((column) => isShown(column, all, hasTitles))
    .flatMap((column) =>
      column.type === "counters" ? counterColumns(column.key, all) : toColumn(column),
    );
  const content = table({
    columns,
    rows,
    details: (row) => details(schema.columns, row),
    isEstimated: (row) => row.estimated === true,
    estimates: schema.estimates,
  });
  const title = part === "rows" ? (schema.nouns ?? report.view) : part.replaceAll("_", " ");
  const tally =
    (rows.length < all.length ? `${format.count(rows.length)} of ` : "") +
    format.plural(all.length, "row");
  return card(format.capitalized(title), el("span", "muted", tally), content);
}

/** All the lists of a report that have such rows, in the terminal's order. */
export function reportTables(report: Report<unknown>, query = ""): HTMLElement[] {
  const leads = (part: string) => Number(report.schemas[part]?.leads);
  const parts = Object.keys(report.schemas).sort((a, b) => leads(b) - leads(a));
  return parts.flatMap((part) => reportTable(report, part, query) ?? []);
}
