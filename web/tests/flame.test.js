import assert from "node:assert/strict";
import { test } from "node:test";

import { settle } from "./browser.js";
import {
  answer,
  assertShows,
  click,
  fixture,
  openExport,
  press,
  sum,
  tableRows,
} from "./harness.js";

const GPT2 = fixture("gpt2-eager");
const isUnder = (line) => (row) =>
  row.stack.some((frame) => frame.file?.endsWith("gpt2.py") && frame.line === line);

async function widthShare(page, label) {
  const frame = await page.locator(".frame", { hasText: label }).first().boundingBox();
  return frame.width / (await page.locator(".flame").boundingBox()).width;
}

async function choose(page, measure) {
  await page.getByLabel("Measure").selectOption({ label: measure });
  await settle(page);
  return (await page.locator(".card h2").first().textContent()).slice(measure.length);
}

test("a frame is as wide as its GPU time, and zooms", async (t) => {
  const page = await openExport(t, GPT2, "#flame");
  const { rows } = answer("report", "tree", GPT2);
  const training = rows.filter(isUnder(144));
  const share = sum(training, "total_ns") / sum(rows, "total_ns");
  assert.ok(Math.abs((await widthShare(page, "gpt2.py:144")) - share) < 0.001);

  await click(page, page.locator(".frame", { hasText: "gpt2.py:144" }));
  assert.ok((await widthShare(page, "gpt2.py:144")) > 0.999);
  const [end] = await tableRows(page);
  const name = await page.locator("td.name span").first().getAttribute("title");
  assertShows(
    end.amount,
    sum(
      training.filter((row) => row.name === name),
      "total_ns",
    ),
  );

  await press(page, "Escape");
  assert.ok(Math.abs((await widthShare(page, "gpt2.py:144")) - share) < 0.001);
});

test("a search counts nested matches once", async (t) => {
  const page = await openExport(t, GPT2, "#flame");
  const { rows } = answer("report", "tree", GPT2);
  for (const [query, kept] of [
    ["gpt2.py:109", rows.filter(isUnder(109))],
    ["GPT2.PY", rows],
  ]) {
    await page.getByRole("searchbox").fill(query);
    assertShows(await page.locator(".found").textContent(), sum(kept, "total_ns"));
  }
  await page.getByRole("searchbox").fill("no such frame");
  assert.equal(await page.locator(".found").textContent(), "no match");
});

test("library frames unfold, and kernels can come first", async (t) => {
  const page = await openExport(t, GPT2, "#flame");
  const engine = page.locator(".frame", { hasText: "autograd::Engine" });
  assert.equal(await engine.count(), 0);
  await click(page, page.getByLabel("Library frames"));
  assert.ok((await engine.count()) > 0);

  await click(page, page.getByLabel("Bottom up"));
  const [top] = answer("report", "summary", GPT2).by_name;
  assert.ok(Math.abs((await widthShare(page, top.name.slice(0, 30))) - top.share) < 0.001);
});

test("idle time leaves out start-up and exit", async (t) => {
  const page = await openExport(t, GPT2, "#flame");
  const idle = answer("report", "idle", GPT2);
  const loop = idle.by_cause.filter(({ cause }) => !["start-up", "exit"].includes(cause));
  assertShows(await choose(page, "Idle time without start-up and exit"), sum(loop, "total_ns"));
  assertShows(await choose(page, "Idle time of start-up"), sum(idle.start_up, "total_ns"));
});

test("samples by path are estimates, unless the mode measured them", async (t) => {
  for (const [name, mark] of [
    ["stalls", ": ≈ "],
    ["stalls-serial", ": "],
  ]) {
    const page = await openExport(t, fixture(name), "#flame");
    const samples = sum(answer("report", "lines", fixture(name)).rows, "samples");
    assert.equal(await choose(page, "PC samples"), mark + samples.toLocaleString("en"));
    assert.doesNotMatch(await choose(page, "GPU time"), /≈/);
  }
});

test("a counter that counts is summed, and any other is averaged", async (t) => {
  const page = await openExport(t, fixture("roofline"), "#flame");
  const counters = answer("report", "counters", fixture("roofline")).rows.map(
    (row) => row.counters,
  );
  assertShows(await choose(page, "dram__bytes_read.sum"), sum(counters, "dram__bytes_read.sum"));

  const [rate, time] = [
    "dram__bytes.sum.peak_sustained_elapsed.per_second",
    "gpu__time_duration.sum",
  ];
  const weighted = counters.map((each) => ({ product: each[rate] * each[time] }));
  assertShows(await choose(page, rate), sum(weighted, "product") / sum(counters, time));
});
