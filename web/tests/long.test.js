/** On a trace with too many launches for one tile. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import {
  answer,
  assertShows,
  exported,
  facts,
  MODES,
  openFile,
  sum,
  tableRows,
  written,
} from "./harness.js";
import { clickAt, drag, instants, panelSection, placeOf, viewRange } from "./timeline.js";

const MS = 1e6;

for (const [mode, open] of Object.entries(MODES))
  test(`${mode}: merged events sum exactly, and zoom to single ones`, async (t) => {
    const page = await open(t, written, "#timeline");
    await drag(page, 100 * MS, 800 * MS);
    const [from, to] = instants(await page.locator(".panel > header").textContent());
    const expected = answer(
      "report",
      "summary",
      written,
      "--from",
      `${from}ns`,
      "--to",
      `${to}ns`,
    ).by_name;
    const work = panelSection(page, "GPU work");
    assertShows(await work.locator("h3").textContent(), sum(expected, "total_ns"));
    (await tableRows(work)).forEach((row, i) => assertShows(row.count, expected[i].count));

    const time = answer("report", "calls", written, "--from", "500ms", "--to", "505ms").rows[20]
      .start_ns;
    await page.mouse.move(...(await placeOf(page, "work", time)));
    assert.match(await page.locator(".tooltip").textContent(), /^\d+ events in /);
    const { span } = await viewRange(page);
    await clickAt(page, "work", time);
    assert.ok((await viewRange(page)).span < span / 10);
    await clickAt(page, "work", time);
    const [start] = instants((await facts(page)).Start);
    assert.ok(Math.abs(start - time) < MS);
  });

test("a file that lacks detail says so", async (t) => {
  const fineTiles = /<script[^>]* id="data\/(events|derived)\/0\/[1-9][^<]*<\/script>/g;
  writeFileSync("coarse.html", readFileSync(exported(written), "utf8").replace(fineTiles, ""));
  const page = await openFile(
    t,
    resolve("coarse.html"),
    `#timeline?from=${500 * MS}&to=${520 * MS}`,
  );
  assert.match(await page.locator(".remark").textContent(), /no finer detail/);
  await drag(page, 502 * MS, 518 * MS);
  assert.match(
    await page.locator(".panel .notice").textContent(),
    /These sums lack about [\d,]+ events/,
  );
});
