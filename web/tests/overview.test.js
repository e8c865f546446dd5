/** The overview, and what all tabs share. */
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
  go,
  MODES,
  openExport,
  openFile,
  press,
  sum,
} from "./harness.js";

const TUTORIAL = fixture("findings/tutorial");

function total(page, title) {
  return page.locator(`.total:has(h3:text-is("${title}"))`).locator(".value").textContent();
}

for (const [mode, open] of Object.entries(MODES))
  test(`${mode}: totals, idle time and findings are the reports'`, async (t) => {
    const page = await open(t, TUTORIAL);
    const status = "Complete: 594 launches, 594 kernels, 0 dropped, 1 process";
    assert.equal(await page.locator(".status").textContent(), status);
    const [process] = answer("report", "summary", TUTORIAL).rows;
    assertShows(await total(page, "Wall time"), process.wall_ns);
    assertShows(await total(page, "GPU busy"), process.gpu_busy_ns);
    assertShows(
      await total(page, "Median step"),
      answer("report", "steps", TUTORIAL).rows[0].median_ns,
    );
    assert.equal(await total(page, "Peak GPU memory"), "1.22 GiB");

    for (const { cause, total_ns } of answer("report", "idle", TUTORIAL).by_cause) {
      const line = card(page, "Busy and idle").locator("a", {
        has: page.getByText(cause, { exact: true }),
      });
      const [time, share] = await line.locator(".number").allTextContents();
      assertShows(time, total_ns);
      if (share !== "<0.1%") assertShows(share, total_ns / process.wall_ns);
    }

    const { rows } = answer("report", "findings", TUTORIAL);
    assert.deepEqual(
      await page.locator(".finding .tag").allTextContents(),
      rows.map(({ id }) => id),
    );
    const gains = await page.locator(".finding .value").allTextContents();
    assert.ok(gains.length === 3 && gains.every((gain) => gain.startsWith("≈")));
    gains.forEach((gain, i) => assertShows(gain, rows[i].share));
  });

test("findings lead to their evidence", async (t) => {
  const page = await openExport(t, TUTORIAL);
  const follow = async (id, label) => {
    await go(page, "#overview");
    await click(page, page.locator(".finding", { hasText: id }).getByText(label, { exact: true }));
  };
  await follow("host-bound", "Show in the timeline");
  assert.match(await page.locator(".panel").textContent(), /Cause: host.*tutorial\.py:28/);
  assert.match((await facts(page)).Duration, /^≈ 5\d\.\d ms$/);

  await follow("pageable-copy", "Show in the timeline");
  assert.equal(await page.locator(".panel h2").textContent(), "copy h2d");
  assert.equal((await facts(page)).Size, "32.0 MiB");

  await follow("sync-in-loop", "Show in the timeline");
  assert.match(
    await page.locator(".panel").textContent(),
    /^cudaStreamSynchronize.*tutorial\.py:54/,
  );

  await follow("host-bound", "Idle time at this line");
  const { rows } = answer("report", "idle", TUTORIAL);
  const atLine = rows.filter(({ stack }) =>
    stack?.some(({ file, line }) => file?.endsWith("tutorial.py") && line === 47),
  );
  assertShows(await page.locator(".found").textContent(), sum(atLine, "total_ns"));
});

test("a finding in a kernel leads to its source, and is only a bound", async (t) => {
  const page = await openExport(t, fixture("findings/samples-slow"));
  const finding = page.locator(".finding", { hasText: "bank-conflicts" });
  const kernel = await finding.locator(".where .name").last().textContent();
  assert.match(await finding.locator(".gain").textContent(), /^≤/);
  await click(page, finding.getByText("Source and stalls"));
  assert.equal(await page.locator(".card h2").first().textContent(), kernel);
});

test("an incomplete or filtered trace says so on every tab", async (t) => {
  const page = await openFile(t, exported(fixture("stuck"), "--from", "1s"));
  const tags = await page.locator(".notice.warning .tag").allTextContents();
  assert.deepEqual(tags.slice(0, 3), ["filter", "cut", "launch-without-work"]);
  await press(page, "3");
  assert.deepEqual(await page.locator(".pill").allTextContents(), ["filtered", "incomplete"]);
});

test("what was not measured is not zero, and estimates are marked", async (t) => {
  const page = await openExport(t, fixture("stalls-light"));
  assert.equal(await total(page, "GPU busy"), "not measured");
  const times = await card(page, "by kernel").locator(".number:not(.muted)").allTextContents();
  assert.ok(times.length === 4 && times.every((time) => time.startsWith("≈")), String(times));
  await press(page, "2");
  assert.match(await page.locator(".labels").textContent(), /no GPU timeline/);
  await press(page, "3");
  assert.match(await page.locator(".card h2").first().textContent(), /^GPU time: ≈/);
});

test("a tab that the trace has nothing for names the command", async (t) => {
  const page = await openExport(t, TUTORIAL);
  for (const [key, words] of Object.entries({
    5: "--pc-sampling",
    6: "-e roofline",
    7: "torchrun",
    8: "--base",
  })) {
    await press(page, key);
    assert.ok((await page.locator(".empty code").textContent()).includes(words));
  }
});

test("the theme follows the system until it is chosen, and ? lists the keys", async (t) => {
  const page = await openExport(t, TUTORIAL, "", { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(13, 16, 23)");
  await press(page, "t");
  assert.equal(await background(), "rgb(245, 246, 249)");
  await press(page, "?");
  assert.ok(await page.getByText("Fit the selection").isVisible());
  await press(page, "Escape");
  assert.ok(await page.getByText("Fit the selection").isHidden());
});

test("a server that has stopped is named as the cause", async (t) => {
  const page = await MODES.served(t, TUTORIAL);
  await page.stopServer();
  await press(page, "4");
  assert.match(await page.locator(".notice.error").textContent(), /kernpath view does not answer/);
});
