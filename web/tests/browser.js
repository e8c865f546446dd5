/** Starts Chromium and `kernpath view`, for the tests and the benchmark. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

export const WINDOW = { width: 1440, height: 900 };

/** CHROMIUM holds the browser's path. Playwright's own flags keep it off the network. */
export function startBrowser() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** KERNPATH holds the program's path. */
export async function startView(...words) {
  const server = spawn(process.env.KERNPATH, ["view", "--no-browser", ...words]);
  const exit = once(server, "close");
  let complaints = "";
  server.stderr.on("data", (text) => (complaints += text));
  const [url] = await Promise.race([once(createInterface(server.stdout), "line"), exit]);
  if (typeof url !== "string") throw new Error(`kernpath view ended: ${complaints}`);
  return { url, stop: () => (server.kill("SIGINT"), exit) };
}

/** Waits until the page has drawn all that it has asked for. */
export async function settle(page) {
  await page.evaluate(() => new Promise((resume) => requestAnimationFrame(resume)));
  await page.waitForFunction(
    () => document.querySelector("main") && !document.querySelector("[aria-busy=true]"),
  );
}
