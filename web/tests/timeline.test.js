/** On a scripted trace whose times test_page.py has, and on one from a GPU. */
import assert from "node:assert/strict";
import { test } from "node:test";

import { settle } from "./browser.js";
import {
  answer,
  assertShows,
  click,
  facts,
  fixture,
  MODES,
  openExport,
  press,
  tableRows,
  written,
} from "./harness.js";
import { clickAt, colorAt, drag, instants, panelSection, placeOf, viewRange } from "./timeline.js";

const MS = 1e6;
const VIEW = `#timeline?from=${5 * MS}&to=${45 * MS}`;
const title = (page) => page.locator(".panel h2").textContent();

function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not ${expected}`);
}

for (const [mode, open] of Object.entries(MODES)) {
  test(`${mode}: a kernel leads to its launch and line, and a gap to its cause`, async (t) => {
    const page = await open(t, written, VIEW);
    await clickAt(page, "work", 14 * MS);
    assert.equal(await title(page), "gemm");
    const { Duration, Start, Call, Began, Region } = await facts(page);
    assert.deepEqual(
      [Duration, ...instants(Start), Call, Began, Region],
      ["4.00 ms", 12 * MS, "cuLaunchKernel", "2.00 ms before the work", "forward"],
    );
    assert.equal(await page.locator(".source-line").textContent(), "/work/model.py:20");
    assert.deepEqual(await page.locator(".call-path li").allTextContents(), [
      "train.py:7 main",
      "model.py:20 forward",
    ]);

    await click(page, page.getByRole("button", { name: "cuLaunchKernel" }));
    assert.deepEqual(instants((await facts(page)).Start), [10 * MS]);
    await click(page, panelSection(page, "Issued").getByRole("button"));
    assert.equal(await title(page), "gemm");

    for (const kind of ["gaps", "work"]) {
      await press(page, "Escape");
      await clickAt(page, kind, 22 * MS);
      assert.equal(await title(page), "host");
      const gap = await facts(page);
      assert.deepEqual([gap.Duration, gap.Meaning], ["14.0 ms", "the host sent nothing"]);
    }
  });

  test(`${mode}: a range and a kernel of a GPU's trace are as the reports have them`, async (t) => {
    const trace = fixture("gpt2-metrics");
    const page = await open(t, trace, `#timeline?from=${6960 * MS}&to=${7000 * MS}`);
    await clickAt(page, "work", 6980 * MS);
    const shown = await facts(page);
    const [start] = instants(shown.Start);
    const window = (from, to) => ["--from", `${from}ns`, "--to", `${to}ns`];
    const [kernel] = answer("report", "kernels", trace, ...window(start, start + 1)).rows;
    assert.ok(start <= 6980 * MS && 6980 * MS <= start + kernel.total_ns);
    assertShows(shown.Duration, kernel.total_ns);
    assert.deepEqual(
      [await page.locator(".panel h2").getAttribute("title"), shown.Grid],
      [kernel.name, kernel.grid.join(" × ")],
    );
    assert.match(await page.locator(".call-path .own").textContent(), /^gpt2\.py:109.*inferred$/);

    await drag(page, 6965 * MS, 6995 * MS);
    const range = instants(await page.locator(".panel > header").textContent());
    const expected = answer("report", "summary", trace, ...window(...range)).by_name;
    const rows = await tableRows(panelSection(page, "GPU work"));
    assert.ok(rows.length > 10);
    rows.forEach((row, i) => assertShows(row.total, expected[i].total_ns));

    await page.mouse.move(...(await placeOf(page, "metric", 6980 * MS)));
    assert.match(await page.locator(".tooltip").textContent(), /^SM active(9\d\.\d|100)%$/);
  });
}

test("the keys and the wheel zoom at the pointer, and pan", async (t) => {
  const page = await openExport(t, written, VIEW);
  await page.mouse.move(...(await placeOf(page, "work", 15 * MS)));
  let before = await viewRange(page);
  const change = async (action) => {
    await action();
    await settle(page);
    const after = await viewRange(page);
    const moved = {
      zoom: after.span / before.span,
      pan: after.from - before.from,
      pointer: after.from + after.span / 4,
    };
    before = after;
    return moved;
  };
  for (const zoomIn of [() => page.mouse.wheel(0, -100), () => press(page, "w")]) {
    const { zoom, pointer } = await change(zoomIn);
    assert.ok(zoom < 0.8);
    assertNear(pointer, 15 * MS, 0.05 * MS);
  }
  const right = await change(() => press(page, "d"));
  assert.ok(right.pan > 0 && Math.abs(right.zoom - 1) < 1e-3);
  assert.ok((await change(() => press(page, "a"))).pan < 0);
  assert.ok((await change(() => press(page, "s"))).zoom > 1.2);
  await change(() => press(page, "0"));
  assert.deepEqual([before.from, before.to], [0, 100 * MS]);

  await clickAt(page, "work", 14 * MS);
  await change(() => press(page, "f"));
  assertNear(before.from + before.span / 2, 14 * MS, 1);
  await page.keyboard.down("Shift");
  assertNear((await change(() => drag(page, 15 * MS, 13 * MS))).pan, 2 * MS, 0.02 * MS);
});

test("the canvas shows work where it ran, in the theme's colours", async (t) => {
  const page = await openExport(t, written, VIEW);
  await clickAt(page, "work", 14 * MS);
  for (const background of ["rgb(255, 255, 255)", "rgb(21, 25, 34)"]) {
    const color = await page
      .locator(".panel .swatch")
      .evaluate((swatch) => getComputedStyle(swatch).backgroundColor);
    const colors = [];
    for (const ms of [11.7, 12.3, 15.7, 16.3]) colors.push(await colorAt(page, "work", ms * MS));
    assert.deepEqual(colors, [background, color, color, background]);
    await press(page, "t");
  }
});

test("a search and the keys , and . go from span to span", async (t) => {
  const page = await openExport(t, written, VIEW);
  await press(page, "/");
  await page.keyboard.type("softmax");
  await press(page, "Enter");
  assert.deepEqual(instants((await facts(page)).Start), [31 * MS]);
  await press(page, "Enter");
  assert.deepEqual(instants((await facts(page)).Start), [70 * MS]);
  assert.ok((await viewRange(page)).to > 70 * MS);
  await press(page, "Enter");
  assert.equal(await page.getByRole("searchbox").getAttribute("aria-invalid"), "true");

  await page.getByRole("searchbox").blur();
  for (const [key, name] of [
    [",", "softmax"],
    [",", "gemm"],
    [".", "softmax"],
  ]) {
    await press(page, key);
    assert.equal(await title(page), name);
  }
});
