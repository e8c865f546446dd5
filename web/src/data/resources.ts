/** Reads resources by name, from the document itself or from `kernpath view`. */

/** A browser opens six requests at a time. Slow ones must leave some to the timeline's tiles. */
const SLOW_RESOURCE = /^(report\/|derived\/|diff$)/;
const MOST_SLOW_REQUESTS = 3;
/** A hidden tab draws no frame. */
const LONGEST_FRAME_MS = 200;

let firstView: Promise<unknown> = Promise.resolve();
let firstScans: Promise<unknown> = Promise.resolve();
let slowRequests = 0;
const waiting: (() => void)[] = [];
const kept = new Map<string, Promise<unknown>>();

export const isServed = document.getElementById("data/manifest") === null;

async function unpack(name: string): Promise<unknown> {
  const base64 = document.getElementById(`data/${name}`)?.textContent;
  if (!base64) return null;
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

async function request(name: string): Promise<unknown> {
  const response = await fetch(`data/${name}`).catch(() => {
    throw new Error("kernpath view does not answer. Start it again, and open its new address.");
  });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function requestInTurn(name: string): Promise<unknown> {
  await firstScans;
  if (slowRequests < MOST_SLOW_REQUESTS) slowRequests++;
  else await new Promise<void>((resume) => waiting.push(resume));
  try {
    return await request(name);
  } finally {
    // The latest request is for what the reader looks at now.
    const next = waiting.pop();
    if (next) next();
    else slowRequests--;
  }
}

/** Null if there is no such resource. */
export function read<T>(name: string): Promise<T | null> {
  if (!isServed) return unpack(name) as Promise<T | null>;
  const reader = SLOW_RESOURCE.test(name) ? requestInTurn : request;
  const turn = name.startsWith("events/") ? firstView.then(() => reader(name)) : reader(name);
  return turn as Promise<T | null>;
}

/** The same, but every later call gets the first answer. A failure is not kept. */
export function readOnce<T>(name: string): Promise<T | null> {
  const resource = kept.get(name) ?? read(name);
  kept.set(name, resource);
  resource.catch(() => kept.delete(name));
  return resource as Promise<T | null>;
}

function afterNextFrame(): Promise<unknown> {
  return new Promise((resume) => {
    requestAnimationFrame(() => setTimeout(resume));
    setTimeout(resume, LONGEST_FRAME_MS);
  });
}

/**
 * Starts to read what the page opens with. A tile's scan takes every core, which the browser may
 * share, so it waits until `stored` is drawn. Slow requests wait until `scanned` is here too.
 */
export function readFirst(stored: string[], scanned: string[]): void {
  firstView = Promise.allSettled(stored.map(readOnce)).then(afterNextFrame);
  firstScans = Promise.allSettled(scanned.map(readOnce));
}
