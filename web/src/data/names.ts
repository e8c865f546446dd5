/** Kernels' short names, as the terminal's reports have them. */
import { readOnce } from "./resources";

const shortNames = new Map<string, string>();

export async function readShortNames(): Promise<void> {
  const names = await readOnce<Record<string, string>>("names");
  for (const [whole, short] of Object.entries(names ?? {})) shortNames.set(whole, short);
}

export function shortName(whole: string): string {
  return shortNames.get(whole) ?? whole;
}
