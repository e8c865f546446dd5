/** A table that sorts by any column. A row opens to show what does not fit into it. */
import { button, type Child, el, fill, titled } from "./dom";
import * as format from "./format";

const ROWS_AT_FIRST = 50;
const ROWS_MORE = 500;

type Value = number | string | null;

export interface Column<R> {
  title: string;
  /** Amounts sort downwards at first and the others upwards. Names share the width that is left. */
  kind: "amount" | "label" | "name";
  /** Null is not measured, and sorts last either way. */
  value(row: R): Value;
  cell(row: R): Child;
}

export interface TableContent<R> {
  columns: Column<R>[];
  rows: R[];
  details?: (row: R) => Child;
  isEstimated?: (row: R) => boolean;
  /** What the estimates rest on. */
  estimates?: string | null;
  /** How many rows show until the reader asks for more. */
  rowsAtFirst?: number;
}

function compare(a: Value, b: Value, direction: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * String(a).localeCompare(String(b), "en", { numeric: true });
}

function cell<R>(column: Column<R>, row: R): HTMLElement {
  if (column.value(row) !== null) return el("td", column.kind, column.cell(row));
  return titled(el("td", `${column.kind} muted`, "–"), format.NOT_MEASURED);
}

function makeOpenable(line: HTMLTableRowElement, details: () => Child): void {
  let opened: HTMLElement | null = null;
  function flip(): void {
    opened?.remove();
    const holder = Object.assign(el("td"), { colSpan: line.cells.length });
    opened = opened ? null : el("tr", "details", fill(holder, el("div", "", details())));
    if (opened) line.after(opened);
    line.ariaExpanded = String(opened !== null);
  }
  line.tabIndex = 0;
  line.ariaExpanded = "false";
  line.addEventListener("click", flip);
  line.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") flip();
  });
}

function footnotes<R>({ columns, rows, isEstimated, estimates }: TableContent<R>): Child {
  const hasNull = rows.some((row) => columns.some((column) => column.value(row) === null));
  return [
    hasNull && el("span", "", `– ${format.NOT_MEASURED}`),
    rows.some((row) => isEstimated?.(row)) && el("span", "", `≈ ${estimates ?? "estimated"}`),
  ];
}

export function table<R>(content: TableContent<R>): HTMLElement {
  const { columns, details, isEstimated } = content;
  const hasEstimates = content.rows.some((row) => isEstimated?.(row));
  const body = el("tbody");
  const more = button("quiet", "", () => show(limit + ROWS_MORE));
  let rows = content.rows;
  let limit = 0;

  function line(row: R): HTMLElement {
    const mark = isEstimated?.(row) && titled(el("span", "", "≈"), "estimated");
    const cells = columns.map((column) => cell(column, row));
    const element = el("tr", "", hasEstimates && el("td", "mark", mark), cells);
    if (details) makeOpenable(element, () => details(row));
    return element;
  }

  function show(rowCount: number): void {
    limit = rowCount;
    fill(body, rows.slice(0, limit).map(line));
    fill(more, `Show more (${format.count(rows.length - limit)} left)`).hidden =
      rows.length <= limit;
  }

  function sortBy(column: Column<R>, head: HTMLElement): void {
    const rises = head.ariaSort ? head.ariaSort === "descending" : column.kind !== "amount";
    for (const other of heads) other.ariaSort = null;
    head.ariaSort = rises ? "ascending" : "descending";
    const keyed = content.rows.map((row) => ({ row, value: column.value(row) }));
    rows = keyed.sort((a, b) => compare(a.value, b.value, rises ? 1 : -1)).map(({ row }) => row);
    show(limit);
  }

  const heads = columns.map((column) => {
    const head: HTMLElement = el(
      "th",
      column.kind,
      button("", column.title, () => sortBy(column, head)),
    );
    return head;
  });
  show(content.rowsAtFirst ?? ROWS_AT_FIRST);
  const top = el("thead", "", el("tr", "", hasEstimates && el("td", "mark"), heads));
  const scroller = el("div", "scroller", el("table", "", top, body));
  return el("div", "table", scroller, el("footer", "", more, footnotes(content)));
}
