/** On a trace with too many launches for one tile. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { settle } from "./browser.js";
import {
  answer,
  assertShows,
  exported,
  facts,
  MODES,
  openFile,
  openView,
  sum,
  tableRows,
  written,
} from "./harness.js";
import { clickAt, colorAt, drag, instants, panelSection, placeOf, viewRange } from "./timeline.js";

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

test("totals and streams show before any event is read, and say what they lack", async (t) => {
  const page = await openView(t, written);
  const total = (title) => page.locator(".total", { hasText: title }).locator(".value");
  const [{ kernels, wall_ns, gpu_busy_ns }] = answer("report", "summary", written).rows;
  let release;
  const released = new Promise((resume) => (release = resume));
  await page.route(/data\/(events|derived|report)\//, (route) =>
    released.then(() => route.continue()),
  );
  await page.reload();
  assertShows(await total(/^Kernels/).textContent(), kernels);
  assertShows(await total(/^Wall time/).textContent(), wall_ns);
  assert.equal(await total(/^GPU busy/).count(), 0);

  await page.keyboard.press("2");
  await page.locator(".remark", { hasText: "only how busy" }).waitFor();
  await page.mouse.move(...(await placeOf(page, "work", 500 * MS)));
  assert.match(await page.locator(".tooltip").textContent(), /^[\d.]+% busy in /);
  assert.equal(await page.locator(".lane[data-kind=calls]").count(), 0);

  release();
  await settle(page);
  assert.equal(await page.locator(".remark").textContent(), "");
  assert.ok(await page.locator(".lane[data-kind=calls]").count());
  await page.keyboard.press("1");
  assertShows(await total(/^GPU busy/).textContent(), gpu_busy_ns);
});

test("a lane of many bars has the colours of the theme", async (t) => {
  const page = await openView(t, written, "#timeline");
  const palette = await page.evaluate(() => {
    const probe = document.body.appendChild(document.createElement("i"));
    const names = "blue teal violet green orange sky pink lime indigo amber".split(" ");
    return names.map(
      (name) => ((probe.style.color = `var(--${name})`), getComputedStyle(probe).color),
    );
  });
  const colors = new Set();
  for (let i = 1; i <= 6; i++) colors.add(await colorAt(page, "work", i * 131 * MS));
  // Where the stream was idle, the background shows.
  assert.ok(palette.filter((color) => colors.has(color)).length > 1, [...colors].join());
});
