/** A kernel's source beside its instructions, each with a bar of its stalls. */
import { readReport, type SampledInstruction, type SampledRow } from "../data/reports";
import type { StallReason, Stalls } from "../data/reports";
import { readSourceText, type SourceText } from "../data/trace";
import { stallColor } from "../ui/colors";
import { type Child, el, fill, titled } from "../ui/dom";
import * as format from "../ui/format";
import { framePlace } from "../ui/frames";
import { groupBy, largest, sum } from "../ui/numbers";
import type { Tab } from "../ui/route";
import { stallBar, topStall } from "../ui/stalls";
import { card, choices, emptyState, heading, kernelName, legend, remarks } from "../ui/widgets";

/** Lines of context on each side of a sampled one, which is as many as a trace holds. */
const CONTEXT = 3;

interface Kernel {
  name: string;
  share: number;
  samples: number;
  isEstimated: boolean;
  stalls: Stalls;
  lines: SampledRow[];
  instructions: SampledInstruction[];
}

function addStalls(rows: SampledRow[]): Stalls {
  const reasons = groupBy(
    rows.flatMap((row) => Object.entries(row.stalls)),
    ([reason]) => reason,
  );
  const sums = [...reasons].map(([reason, parts]) => [reason, sum(parts, ([, n]) => n)] as const);
  return Object.fromEntries(sums.sort(([, a], [, b]) => b - a));
}

function gatherKernels(lines: SampledRow[], instructions: SampledInstruction[]): Kernel[] {
  const instructionsOf = groupBy(instructions, (row) => row.kernel);
  const kernels = [...groupBy(lines, (row) => row.kernel)].map(([name, rows]) => ({
    name,
    share: sum(rows, (row) => row.share),
    samples: sum(rows, (row) => row.samples),
    isEstimated: rows.some((row) => row.estimated),
    stalls: addStalls(rows),
    lines: rows.filter((row) => row.file !== null && row.line !== null),
    instructions: instructionsOf.get(name) ?? [],
  }));
  return kernels.sort((a, b) => b.samples - a.samples);
}

/** A line and its instructions have the same `data-place`, by which a click finds them. */
function listingLine(row: SampledRow | undefined, most: number, label: string, code: Child) {
  const line = el(
    "div",
    row ? "line sampled" : "line",
    el("span", "number", row && format.estimate(format.count(row.samples), row.estimated)),
    row ? stallBar(row.stalls, most) : el("span"),
    el("span", "number muted", label),
    el("span", "code", code),
  );
  if (row?.file) line.dataset.place = `${row.file}:${row.line ?? ""}`;
  if (row?.samples === most) line.classList.add("hottest");
  return line;
}

function fileListing(file: string, rows: SampledRow[], most: number, text: SourceText): Child {
  const sampled = new Map(rows.map((row) => [row.line ?? 0, row]));
  const lines = text.get(file) ?? new Map<number, string>();
  const numbers = new Set(sampled.keys());
  for (const number of sampled.keys())
    for (let near = number - CONTEXT; near <= number + CONTEXT; near++)
      if (lines.has(near)) numbers.add(near);
  const listing = [...numbers]
    .sort((a, b) => a - b)
    .map((number, i) => [
      i > 0 && !numbers.has(number - 1) && el("div", "skip"),
      listingLine(
        sampled.get(number),
        most,
        String(number),
        lines.get(number) ?? el("i", "muted", "no text"),
      ),
    ]);
  return [titled(el("div", "file name", file), file), listing];
}

function sourceListing({ lines }: Kernel, text: SourceText): Child {
  const most = largest(lines, (row) => row.samples);
  const files = [...groupBy(lines, (row) => row.file ?? "")];
  return el(
    "div",
    "listing",
    files.map(([file, rows]) => fileListing(file, rows, most, text)),
  );
}

function instructionListing({ instructions }: Kernel): Child {
  const most = largest(instructions, (row) => row.samples);
  const line = (row: SampledInstruction) => {
    const offset = row.offset?.toString(16).padStart(4, "0") ?? "–";
    return listingLine(row, most, offset, [
      el("span", "", row.sass),
      el("span", "muted", framePlace(row)),
    ]);
  };
  const cubins = [...groupBy(instructions, (row) => row.cubin)].map(([cubin, rows]) => [
    el("div", "file name", `cubin ${cubin ?? "unknown"}`),
    rows.sort((a, b) => (a.offset ?? 0) - (b.offset ?? 0)).map(line),
  ]);
  return el("div", "listing", cubins);
}

/** Scrolls its listing, and not the page. */
function scrollTo({ parentElement, offsetTop }: HTMLElement): void {
  parentElement?.scrollTo({ top: offsetTop - parentElement.clientHeight / 3 });
}

function linkListings(listings: HTMLElement): void {
  const lines = [...listings.querySelectorAll<HTMLElement>("[data-place]")];
  function choose(chosen: HTMLElement): void {
    const partners = lines.filter((line) => line.dataset.place === chosen.dataset.place);
    for (const line of lines) line.classList.toggle("chosen", partners.includes(line));
    const others = partners.filter((line) => line.parentElement !== chosen.parentElement);
    const across = others.find((line) => line.matches(".hottest")) ?? others[0];
    if (across) scrollTo(across);
  }
  for (const line of lines) line.addEventListener("click", () => choose(line));
  requestAnimationFrame(() => {
    const hottest = listings.querySelector<HTMLElement>(".hottest");
    if (hottest) scrollTo(hottest);
    if (hottest?.dataset.place) choose(hottest);
  });
}

function stallSummary(kernel: Kernel, reasons: StallReason[]): Child {
  const top = reasons.find(({ name }) => name === topStall(kernel.stalls));
  const entries = Object.entries(kernel.stalls).map(([reason, samples]) => ({
    color: stallColor(reason),
    label: `${reason} ${format.share(samples / kernel.samples)}`,
  }));
  const samples = format.estimate(format.plural(kernel.samples, "sample"), kernel.isEstimated);
  const advice =
    top &&
    el("p", "", el("b", "", `${top.name}: `), top.meaning, " ", el("span", "muted", top.cure));
  return card(
    kernelName(kernel.name),
    el("span", "muted", samples),
    el("div", "stall-summary", stallBar(kernel.stalls), legend(entries), advice),
  );
}

function kernelContent(kernel: Kernel, text: SourceText, reasons: StallReason[]): Child {
  const listings = el(
    "div",
    "columns",
    kernel.lines.length > 0 &&
      card(
        "Source",
        el("span", "muted", "click a line for its instructions"),
        sourceListing(kernel, text),
      ),
    card(
      "SASS",
      el(
        "span",
        "muted",
        kernel.lines.length
          ? "sampled instructions"
          : "sampled instructions, which have no line information",
      ),
      instructionListing(kernel),
    ),
  );
  linkListings(listings);
  return [stallSummary(kernel, reasons), listings];
}

function kernelEntry({ name, share, stalls }: Kernel): Child {
  return [kernelName(name), el("span", "number muted", format.share(share)), stallBar(stalls)];
}

export const sourceTab: Tab = {
  id: "source",
  title: "Source",
  applies: ({ views }) => views.includes("lines"),
  async render({ manifest, settings, remember }) {
    const [lines, instructions, reasons, text] = await Promise.all([
      readReport("lines"),
      readReport("instructions"),
      readReport("stalls"),
      readSourceText(),
    ]);
    const kernels = gatherKernels(lines?.rows ?? [], instructions?.rows ?? []);
    const first = kernels.find(({ name }) => name === settings.get("kernel")) ?? kernels[0];
    if (!first) {
      const what =
        "With them, this tab shows at which line and instruction each kernel stalls, and why.";
      return emptyState(
        "This trace has no PC samples",
        what,
        "kernpath record --pc-sampling -- ./program",
      );
    }
    const content = el("div", "stack");
    const sidebar = choices("sidebar kernels", kernels, first, kernelEntry, (kernel) => {
      remember({ kernel: kernel.name });
      fill(
        content,
        kernelContent(kernel, text, reasons?.rows ?? []),
        remarks(manifest, lines, instructions),
      );
    });
    return [
      heading(
        "Source and stalls",
        "A stall shows at the instruction that waits, not at the one that caused it.",
      ),
      el("div", "with-sidebar wide", sidebar, content),
    ];
  },
};
