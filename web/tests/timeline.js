/** Points at the timeline by time and track. */
import { settle } from "./browser.js";

/** The range in view, which the page notes in its address once it has stood still. */
export async function viewRange(page) {
  await page.evaluate(() => history.replaceState(null, "", "#timeline"));
  // Scrolling by nothing draws a frame.
  await page.locator(".tracks").dispatchEvent("scroll");
  await page.waitForURL(/from=/);
  const settings = new URLSearchParams(page.url().split("?")[1]);
  const [from, to] = ["from", "to"].map((key) => Number(settings.get(key)));
  return { from, to, span: to - from };
}

/** The place on the screen of a time, on the first lane of a kind. */
export async function placeOf(page, kind, time) {
  const { from, span } = await viewRange(page);
  const canvas = await page.locator("canvas").boundingBox();
  const lane = await page.locator(`.lane[data-kind=${kind}]`).first().boundingBox();
  return [canvas.x + ((time - from) / span) * canvas.width, lane.y + lane.height / 2];
}

export async function clickAt(page, kind, time) {
  await page.mouse.click(...(await placeOf(page, kind, time)));
  await settle(page);
}

export async function drag(page, from, to) {
  const [start, end] = [await placeOf(page, "work", from), await placeOf(page, "work", to)];
  await page.mouse.move(...start);
  await page.mouse.down();
  await page.mouse.move(...end, { steps: 2 });
  await page.mouse.up();
  await settle(page);
}

/** The colour near the foot of a lane, under any label. */
export async function colorAt(page, kind, time) {
  const [x, y] = await placeOf(page, kind, time);
  const read = (canvas, [x, y]) => {
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
    return `rgb(${copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
  };
  return page.locator("canvas").evaluate(read, [x, y + 8]);
}

/** Nanoseconds, from each time that is written as "1.234 567 890 s". */
export function instants(text) {
  return text.match(/\d+\.\d{3}\s\d{3}\s\d{3}/g).map((time) => Number(time.replace(/\D/g, "")));
}

export function panelSection(page, title) {
  return page.locator(".panel section", { has: page.locator("h3", { hasText: title }) });
}
