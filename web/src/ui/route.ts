/** The address says what is shown, as in `#flame?of=idle&find=train.py`, so it can be sent on. */
import type { Manifest } from "../data/trace";
import type { Child } from "./dom";

export interface Visit {
  manifest: Manifest;
  settings: URLSearchParams;
  /** Aborted when the reader leaves. */
  signal: AbortSignal;
  /** Notes settings in the address, without rendering again. Null removes one. */
  remember: (changes: Settings) => void;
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

export function createVisit(manifest: Manifest, tab: Tab, signal: AbortSignal): Visit {
  const remember = (changes: Settings) => {
    if (signal.aborted || currentRoute().tab !== tab.id) return;
    const settings = { ...Object.fromEntries(currentRoute().settings), ...changes };
    lastAddresses.set(tab.id, address(tab.id, settings));
    history.replaceState(null, "", lastAddress(tab.id));
  };
  return { manifest, settings: currentRoute().settings, signal, remember };
}

/** The tab as the reader left it. */
export function lastAddress(tab: string): string {
  return lastAddresses.get(tab) ?? address(tab);
}
