/** It needs nvdisasm on PATH. */
import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, assertShows, card, click, fixture, openExport } from "./harness.js";

const STALLS = fixture("stalls");

test("a line has its stalls and its instructions", async (t) => {
  const page = await openExport(t, STALLS, "#source");
  const [source, sass] = [card(page, "Source"), card(page, "SASS")];
  assert.match(await source.locator(".hottest").textContent(), /^44,01423 +next = ring\[next\]/);
  assert.match(
    await sass.locator(".hottest").textContent(),
    /^43,97800e0IMAD\.WIDE R2, R3, 0x4, R6/,
  );
  assert.match(
    await page.locator(".stall-summary").textContent(),
    /long_scoreboard 97\.3%.*earlier load/,
  );

  await source.locator(".line", { hasText: "for (int step" }).click();
  const { rows } = answer("report", "instructions", STALLS);
  const expected = rows.filter(({ line }) => line === 22).sort((a, b) => a.offset - b.offset);
  assert.deepEqual(
    await sass.locator(".chosen .code > :first-child").allTextContents(),
    expected.map((row) => row.sass),
  );
});

test("a bar is split by reason", async (t) => {
  const page = await openExport(t, STALLS, "#source");
  await click(page, page.locator(".kernels").getByText("chain_math"));
  const [{ stalls, samples }] = answer("report", "lines", STALLS, "--kernel", "chain_math").rows;
  const bar = card(page, "Source").locator(".hottest .bar");
  const [whole, first] = [await bar.boundingBox(), await bar.locator("i").first().boundingBox()];
  assert.ok(Math.abs(first.width / whole.width - stalls.wait / samples) < 0.04);
  await bar.hover();
  assertShows(await page.locator(".tooltip .number").first().textContent(), stalls.wait);
});
