/** The address says what is shown, as in `#flame?of=idle&find=train.py`, so it can be sent on. */
import type { Manifest } from "../data/trace";
import type { Child } from "./dom";

export interface Visit {
  manifest: Manifest;
  settings: URLSearchParams;
  /** Aborted when the reader leaves. */
  signal: AbortSignal;
}

export interface Tab {
  id: string;
  title: string;
  /** Whether this trace was recorded with what the tab needs; by default it was. */
  applies?(manifest: Manifest): boolean;
  render(visit: Visit): Child | Promise<Child>;
}

type Settings = Record<string, string | null>;

const lastAddresses = new Map<string, string>();

export function address(tab: string, settings: Settings = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(settings)) if (value) query.set(key, value);
  const text = query.toString();
  return text ? `#${tab}?${text}` : `#${tab}`;
}

export function currentRoute(): { tab: string; settings: URLSearchParams } {
  const [tab = "", ...query] = location.hash.slice(1).split("?");
  return { tab, settings: new URLSearchParams(query.join("?")) };
}

/** Notes settings of the open tab in the address, without rendering it again. */
export function remember(changes: Settings): void {
  const { tab, settings } = currentRoute();
  lastAddresses.set(tab, address(tab, { ...Object.fromEntries(settings), ...changes }));
  history.replaceState(null, "", lastAddress(tab));
}

/** The tab as the reader left it. */
export function lastAddress(tab: string): string {
  return lastAddresses.get(tab) ?? address(tab);
}
