/** Arithmetic on lists that may be too long to spread into arguments. */

export function sum<T>(items: readonly T[], value: (item: T) => number | null): number {
  return items.reduce((total, item) => total + (value(item) ?? 0), 0);
}

/** Null if no item was measured. */
export function sumMeasured<T>(
  items: readonly T[],
  value: (item: T) => number | null,
): number | null {
  return items.some((item) => value(item) !== null) ? sum(items, value) : null;
}

/** Of values that are not negative; 0 if there are none. */
export function largest<T>(items: readonly T[], value: (item: T) => number | null): number {
  return items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export function groupBy<T, Key>(items: readonly T[], key: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}
