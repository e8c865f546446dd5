/** Light or dark: the system's choice, until the reader makes one. */
import type { Color } from "./colors";

const STORAGE_KEY = "kernpath-theme";
const root = document.documentElement;
const resolved = new Map<Color, string>();
const changes = new EventTarget();

function apply(theme: string): void {
  root.dataset.theme = theme;
  resolved.clear();
  changes.dispatchEvent(new Event("change"));
}

/** A sandboxed frame, as a ticket system's preview, has no storage. */
function storage(): Storage | null {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

export function startTheme(): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => apply(storage()?.getItem(STORAGE_KEY) ?? (dark.matches ? "dark" : "light"));
  dark.addEventListener("change", follow);
  follow();
}

export function toggleTheme(): void {
  const theme = root.dataset.theme === "dark" ? "light" : "dark";
  storage()?.setItem(STORAGE_KEY, theme);
  apply(theme);
}

export function onThemeChange(listener: () => void, signal: AbortSignal): void {
  changes.addEventListener("change", listener, { signal });
}

/** For a canvas, which cannot read CSS variables. */
export function resolve(color: Color): string {
  const value = resolved.get(color) ?? getComputedStyle(root).getPropertyValue(`--${color}`).trim();
  resolved.set(color, value);
  return value;
}
