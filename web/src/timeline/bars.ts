/**
 * A bar in each column of pixels. A canvas takes about a microsecond to record a rectangle and as
 * long to draw it, and a frame has thousands of such bars, so they are drawn as one image.
 */
import type { Color } from "../ui/colors";
import { resolve } from "../ui/theme";

/** By column. A bar stands on the bottom edge. */
export interface Bars {
  heights: Uint8Array;
  colors: (Color | undefined)[];
  /** Only so much of a bar's top is drawn. */
  thickness: number;
}

const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const pixelOfStyle = new Map<string, number>();
let image = new ImageData(1, 1);

function pixelOf(context: OffscreenCanvasRenderingContext2D, color: Color): number {
  const style = resolve(color);
  let pixel = pixelOfStyle.get(style);
  if (pixel === undefined) {
    // An opaque colour reads back as #rrggbb, however it was written.
    context.fillStyle = style;
    const rgb = parseInt(context.fillStyle.slice(1), 16);
    pixel = new Uint32Array(Uint8Array.of(rgb >> 16, rgb >> 8, rgb, 255).buffer)[0] ?? 0;
    pixelOfStyle.set(style, pixel);
  }
  return pixel;
}

/** The bars fill its first `height` rows, and the rest is clear. Valid until the next call. */
export function imageOfBars({ heights, colors, thickness }: Bars, height: number): OffscreenCanvas {
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  const width = heights.length;
  if (image.width !== width || image.height < height) {
    image = new ImageData(width, Math.max(height, image.height));
    Object.assign(context.canvas, { width, height: image.height });
  }
  const pixels = new Uint32Array(image.data.buffer, 0, width * height).fill(0);
  let [color, pixel]: [Color | undefined, number] = [undefined, 0];
  for (let x = 0; x < width; x++) {
    const next = colors[x];
    if (!next) continue;
    if (next !== color) pixel = pixelOf(context, (color = next));
    const top = height - (heights[x] ?? 0);
    const bottom = Math.min(top + thickness, height);
    for (let y = top; y < bottom; y++) pixels[y * width + x] = pixel;
  }
  context.putImageData(image, 0, 0);
  return context.canvas;
}
