/**
 * measure.js TRACE FILE PACE: opens a trace as a user would, then the file that was exported from it,
 * and prints one JSON object with the times. The browser is running before the clock starts.
 * PACE scales how long each key is held.
 */
import { performance } from "node:perf_hooks";
import process from "node:process";
import { pathToFileURL } from "node:url";

import { settle, startBrowser, startView, WINDOW } from "../tests/browser.js";

const [trace, file, pace] = process.argv.slice(2);

/** From the whole trace down to single kernels, along them, and out again. */
const GESTURES = [
  ["w", 700],
  ["d", 700],
  ["w", 700],
  ["a", 700],
  ["w", 1000],
  ["d", 700],
  ["s", 2400],
];

/** Runs in the page: the time between the frames of the next `milliseconds`. */
async function frameTimes(milliseconds) {
  const nextFrame = () => new Promise((resume) => requestAnimationFrame(resume));
  const times = [await nextFrame()];
  while (times.at(-1) - times[0] < milliseconds) times.push(await nextFrame());
  return times.slice(1).map((time, i) => time - times[i]);
}

async function move(page) {
  const scales = new Set();
  const frames = [];
  await page.keyboard.press("0");
  await settle(page);
  for (const [key, milliseconds] of GESTURES) {
    await page.keyboard.down(key);
    frames.push(await page.evaluate(frameTimes, milliseconds * pace));
    await page.keyboard.up(key);
    scales.add(await page.locator(".corner b").textContent());
  }
  if (scales.size < 2) throw new Error("the timeline did not zoom");
  return frames;
}

function total(page, title) {
  return page.locator(".total", { hasText: title }).locator(".value").textContent();
}

async function visit(page, url, start) {
  const seconds = () => (performance.now() - start) / 1000;
  await page.goto(url, { waitUntil: "commit" });
  const kernels = await total(page, /^Kernels/);
  const totals_s = seconds();
  await page.keyboard.press("2");
  await page.locator(".lane[data-kind=work]").first().waitFor();
  await page.evaluate(frameTimes, 1);
  const timeline_s = seconds();
  await page.keyboard.press("1");
  await total(page, /^GPU busy/);
  const busy_s = seconds();
  await page.keyboard.press("2");
  await page.locator(".lane[data-kind=calls]").first().waitFor();
  const events_s = seconds();
  await page.keyboard.press("1");
  await page.locator(".totals").waitFor();
  await settle(page);
  await page.keyboard.press("2");
  await page.locator(".lane[data-kind=gaps]").first().waitFor();
  const stages = { totals_s, timeline_s, busy_s, events_s, all_s: seconds() };
  return { kernels, ...stages, frames_ms: await move(page) };
}

const browser = await startBrowser();
const page = await browser.newPage({ viewport: WINDOW });
page.setDefaultTimeout(240_000);
const start = performance.now();
const view = await startView(trace);
try {
  const served = await visit(page, view.url, start);
  await view.stop();
  const embedded = await visit(page, pathToFileURL(file).href, performance.now());
  process.stdout.write(JSON.stringify({ served, file: embedded }));
} finally {
  await Promise.all([view.stop(), browser.close()]);
}
