/** Every name in this trace is markup, with quotes, control characters and a byte that is no UTF-8. */
import assert from "node:assert/strict";
import { test } from "node:test";

import { click, exported, go, openFile, openView, written } from "./harness.js";
import { clickAt, drag } from "./timeline.js";

const MS = 1e6;
const SHOWN = `</script><img src=x onerror=alert(1)>"'&amp;\\x0a\\x1b[31m\\u202e\ufffd`;

async function assertText(page, scope = "main") {
  const titles = await page
    .locator(`${scope} [title]`)
    .evaluateAll((all) => all.map((each) => each.title));
  const text = (await page.locator(scope).textContent()) + titles.join();
  assert.ok(text.includes(SHOWN), page.url());
  assert.doesNotMatch(text, /[\p{Cc}\u202e]/u);
  assert.equal(await page.locator("img").count(), 0);
}

const MODES = {
  file: (t) => openFile(t, exported(written, "--base", written)),
  served: (t) => openView(t, written),
};

for (const [mode, open] of Object.entries(MODES))
  test(`${mode}: names stay text`, async (t) => {
    const page = await open(t);
    await assertText(page);
    for (const route of ["#flame", "#source", ...(mode === "file" ? ["#diff"] : [])]) {
      await go(page, route);
      await assertText(page);
    }
    for (const view of ["summary", "kernels", "tree", "regions", "api", "ranks"]) {
      await go(page, `#tables?view=${view}`);
      await click(page, page.locator("tbody tr").first());
      await assertText(page);
    }
    await go(page, `#timeline?from=0&to=${50 * MS}`);
    for (const kind of ["work", "regions", "calls"]) {
      await clickAt(page, kind, 12 * MS);
      await assertText(page, ".panel");
    }
    await drag(page, 5 * MS, 45 * MS);
    await assertText(page, ".panel");
  });

test("a name is no key of an object, and an address is no markup", async (t) => {
  const page = await MODES.file(t);
  await go(page, "#tables?view=kernels");
  const names = await page.locator("td.name").allTextContents();
  assert.ok(names.includes("__proto__") && names.includes("constructor"), String(names));

  const markup = encodeURIComponent("<img src=x>");
  for (const tab of ["timeline", "flame", "tables", "source", markup]) {
    await go(
      page,
      `#${tab}?find=${markup}&from=NaN&to=-1e999&process=9&view=..%2Fx&of=%&kernel=x&go=y`,
    );
    assert.equal(await page.locator("img, .notice.error").count(), 0);
  }
});
