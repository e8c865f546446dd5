/**
 * Opens pages as a user does. tests/e2e/test_page.py runs each file of tests in a folder of its
 * own, and names the trace that it wrote for them in TRACE.
 */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import process from "node:process";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { settle, startBrowser, startView, WINDOW } from "./browser.js";

const TIMEOUT_MS = 90_000;
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, "%": 0.01, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };

const browser = await startBrowser();
const files = new Map();
after(() => browser.close());

export const written = process.env.TRACE;

export function fixture(name) {
  return fileURLToPath(new URL(`../../tests/fixtures/${name}.kpath`, import.meta.url));
}

function kernpath(...words) {
  return execFileSync(process.env.KERNPATH, words.map(String), {
    stdio: "pipe",
    maxBuffer: 1 << 28,
  });
}

/** What the command line says: the judge of what the page shows. */
export function answer(...words) {
  return JSON.parse(kernpath(...words, "--format", "json"));
}

export function exported(...words) {
  const key = words.join();
  if (!files.has(key)) {
    files.set(key, resolve(`page-${files.size}.html`));
    kernpath("export", "--format", "html", "-o", files.get(key), ...words);
  }
  return files.get(key);
}

/** The test fails if the page throws, breaks its own policy, or asks for anything but `home`. */
async function watchedPage(test, home, route, options) {
  const page = await browser.newPage({ viewport: WINDOW, ...options });
  page.setDefaultTimeout(TIMEOUT_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (!message.text().startsWith("Failed to load resource")) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(home)) faults.push(`request: ${request.url()}`);
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(home + route);
  await settle(page);
  return page;
}

export function openFile(test, file, route = "", options = {}) {
  return watchedPage(test, pathToFileURL(file).href, route, options);
}

export function openExport(test, trace, route = "", options = {}) {
  return openFile(test, exported(trace), route, options);
}

export async function openView(test, trace, route = "") {
  const view = await startView(trace);
  test.after(view.stop);
  return Object.assign(await watchedPage(test, view.url, route), { stopServer: view.stop });
}

export const MODES = { file: openExport, served: openView };

export async function click(page, locator) {
  await locator.click();
  await settle(page);
}

export async function press(page, key) {
  await page.keyboard.press(key);
  await settle(page);
}

export async function go(page, route) {
  await page.goto(page.url().split("#")[0] + route);
  await settle(page);
}

export function card(page, title) {
  return page.locator(".card", { has: page.locator("h2", { hasText: title }) });
}

/** A table's rows, each as an object from its columns' titles to their texts. */
export function tableRows(scope) {
  return scope
    .locator("table")
    .first()
    .evaluate((table) => {
      const [titles, ...rows] = [...table.rows].map((row) =>
        [...row.cells].map((cell) => cell.textContent),
      );
      return rows.map((cells) => Object.fromEntries(cells.map((text, i) => [titles[i], text])));
    });
}

/** Names and values from each list of facts. */
export async function facts(scope) {
  const pairs = (terms) => terms.map((term) => [term.textContent, term.nextSibling.textContent]);
  return Object.fromEntries(await scope.locator(".facts > dt").evaluateAll(pairs));
}

/** The first number in a text is `value`, to the digits that it shows. Counts are exact. */
export function assertShows(text, value) {
  const [, digits, unit] = /(\d[\d,]*(?:\.\d+)?) ?(%|(?:ns|µs|ms|s|k|M|G|T)\b)?/.exec(text) ?? [];
  const scale = UNITS[unit] ?? 1;
  const lastDigit = 10 ** -(digits?.split(".")[1]?.length ?? 0);
  const error = Math.abs(Number(digits?.replaceAll(",", "")) - value / scale);
  assert.ok(error <= lastDigit * 0.5001, `"${text}" does not show ${value}`);
}

export function sum(rows, key) {
  return rows.reduce((total, row) => total + row[key], 0);
}
