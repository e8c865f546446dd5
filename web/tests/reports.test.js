/** Tables, the roofline, ranks and the diff. */
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  answer,
  assertShows,
  card,
  click,
  exported,
  facts,
  fixture,
  openExport,
  openFile,
  tableRows,
} from "./harness.js";

const GPT2 = fixture("gpt2-eager");

test("a table sorts by value, filters, and opens a row", async (t) => {
  const page = await openExport(t, GPT2, "#tables?view=kernels");
  const { rows } = answer("report", "kernels", GPT2, "--sort", "max");
  const sortByMax = () => page.getByRole("button", { name: /^max/ }).click();
  await sortByMax();
  const shown = await tableRows(page);
  assert.equal(shown.length, Math.min(rows.length, 50));
  shown.forEach((row, i) => assertShows(row.max, rows[i].max_ns));
  await sortByMax();
  assertShows((await tableRows(page))[0].max, rows.at(-1).max_ns);

  await page.getByRole("searchbox").fill("fmha_cutlassB");
  assert.equal((await tableRows(page)).length, 1);
  await page.locator("tbody tr").click();
  const kernel = rows.find(({ name }) => name.includes("fmha_cutlassB"));
  const details = await facts(page);
  assert.deepEqual(
    [details.name, details.grid, details.samples],
    [kernel.name, kernel.grid.join(" × "), "not measured"],
  );
});

test("null shows as a dash and sorts last both ways", async (t) => {
  const page = await openExport(t, fixture("mlp-roofline"), "#tables?view=roofline");
  const column = page.getByRole("button", { name: /^in\b/ }).first();
  const { rows } = answer("report", "roofline", fixture("mlp-roofline"));
  const nulls = rows.filter(({ precision }) => precision === null).length;
  assert.ok(nulls > 0);
  for (let turn = 0; turn < 2; turn++) {
    await column.click();
    const firstDash = (await tableRows(page)).findIndex((row) => row.in === "–");
    assert.equal(firstDash, rows.length - nulls);
  }
  assert.match(await page.locator(".table footer").first().textContent(), /– not measured/);
});

test("every view has the rows of its report", async (t) => {
  const trace = fixture("gpt2-metrics");
  const page = await openExport(t, trace, "#tables");
  const views = await page.locator(".sidebar a").allTextContents();
  assert.ok(views.includes("gpu-metrics"));
  for (const view of views) {
    await click(page, page.locator(".sidebar").getByText(view, { exact: true }));
    const report = Object.entries(answer("report", view, trace));
    const lengths = report.flatMap(
      ([key, rows]) => (key !== "warnings" && Array.isArray(rows) && rows.length) || [],
    );
    const tallies = await page.locator(".card > header > span").allTextContents();
    assert.deepEqual(tallies.map((text) => parseInt(text)).sort(), lengths.sort(), view);
  }
});

test("a roofline point lies where the axes say", async (t) => {
  const page = await openExport(t, fixture("mlp-roofline"), "#roofline");
  const report = answer("report", "roofline", fixture("mlp-roofline"));
  const plotted = (rows) => rows.filter((row) => row.intensity && row.flops_per_second);
  const tick = (text, axis) =>
    page.locator(".roofline text").getByText(text, { exact: true }).getAttribute(axis).then(Number);
  const [x1, x10, y1, y10] = [
    await tick("1", "x"),
    await tick("10", "x"),
    await tick("1 T", "y"),
    await tick("10 T", "y"),
  ];
  const centres = await page
    .locator(".point")
    .evaluateAll((dots) => dots.map(({ cx, cy }) => [cx.baseVal.value, cy.baseVal.value]));
  assert.equal(centres.length, plotted(report.rows).length);
  plotted(report.rows).forEach(({ intensity, flops_per_second }, i) => {
    const [x, y] = centres[i];
    assert.ok(Math.abs(x - (x1 + (x10 - x1) * Math.log10(intensity))) < 0.1);
    assert.ok(Math.abs(y - (y1 + (y10 - y1) * Math.log10(flops_per_second / 1e12))) < 0.1);
  });
  assert.match(await page.locator(".roofline").textContent(), /DRAM 4\.81 TB\/s/);
  assert.match(await page.locator(".card .notice").textContent(), /3 of 12/);

  await page.getByRole("button", { name: "Lines" }).click();
  await page.locator(".point").first().hover();
  assertShows(
    (await facts(page.locator(".tooltip")))["Of peak"],
    plotted(report.lines)[0].peak_share,
  );
});

test("ranks stand side by side, and lead to their timelines", async (t) => {
  const trace = fixture("findings/straggler-slow");
  const page = await openExport(t, trace);
  await click(page, page.getByText("Ranks side by side"));
  const { rows } = answer("report", "ranks", trace);
  for (const { rank, comm_ns, straggler } of rows) {
    const [time, last] = await page
      .locator("a.rank")
      .nth(rank)
      .locator(".number")
      .allTextContents();
    assertShows(time, comm_ns);
    assertShows(last, straggler);
  }
  assert.equal(await page.locator("a.rank:has(.latest) b").textContent(), "rank 1");
  assert.equal((await tableRows(card(page, "Late")))[0]["in or before"], "straggler.py:24 prepare");

  await click(page, page.getByText("Compare their streams"));
  const kinds = await page
    .locator(".lane")
    .evaluateAll((lanes) => lanes.map((lane) => lane.dataset.kind));
  assert.deepEqual([...new Set(kinds)], ["work", "gaps"]);
  await page.goBack();
  await click(page, page.locator("a.rank").nth(1));
  assert.deepEqual(await page.locator(".process[aria-expanded=true] b").allTextContents(), [
    "rank 1",
  ]);
});

test("the diff has the command's verdict and rows", async (t) => {
  const [base, trace] = ["fixed", "slow"].map((twin) => fixture(`findings/host-bound-${twin}`));
  const page = await openFile(t, exported(trace, "--base", base), "#diff");
  const diff = answer("diff", base, trace);
  assert.equal(await page.locator(".verdict h1").textContent(), "Slower");
  assertShows(await page.locator(".verdict b").textContent(), diff.change);
  const sides = await page.locator(".sides .number").allTextContents();
  [diff.base_ns, diff.new_ns].forEach((ns, i) => assertShows(sides[i], ns));
  const [idle] = await tableRows(card(page, "Idle time"));
  assert.deepEqual([idle.name, idle["difference in a step"][0]], ["host", "+"]);
  assertShows(idle["difference in a step"], diff.idle[0].difference_ns);
});
