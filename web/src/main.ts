/** The page of `kernpath view` and `kernpath export --format html`. docs/page.md has its layout. */
import "./style/index.css";

import { readShortNames } from "./data/names";
import { readFirst } from "./data/resources";
import { readManifest } from "./data/trace";
import { flameTab } from "./flame/tab";
import { diffTab } from "./tabs/diff";
import { overviewTab } from "./tabs/overview";
import { ranksTab } from "./tabs/ranks";
import { rooflineTab } from "./tabs/roofline";
import { sourceTab } from "./tabs/source";
import { tablesTab } from "./tabs/tables";
import { firstProcesses } from "./timeline/opening";
import { timelineTab } from "./timeline/tab";
import { startShell } from "./ui/shell";
import { startTheme } from "./ui/theme";
import { failure } from "./ui/widgets";

async function main(): Promise<void> {
  startTheme();
  const [manifest] = await Promise.all([readManifest(), readShortNames()]);
  const [first = 0] = firstProcesses(manifest);
  readFirst(["totals", "overview", `sketch/${first}`], ["report/summary", `events/${first}/0/0`]);
  startShell(manifest, [
    overviewTab,
    timelineTab,
    flameTab,
    tablesTab,
    sourceTab,
    rooflineTab,
    ranksTab,
    diffTab,
  ]);
}

main().catch((error: unknown) => document.body.append(failure(error)));
