/** A canvas that takes the theme's colours and CSS pixels. */
import type { Color } from "../ui/colors";
import { resolve } from "../ui/theme";
import { type Bars, imageOfBars } from "./bars";

const TEXT_SIZE = "11px";
const LEAST_CHARACTERS = 2;
/** Up to so many rectangles cost less than an image of them. */
const MOST_BOXES = 200;

export class Pen {
  readonly context: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private color: Color | undefined;
  private readonly textWidths = new Map<string, number>();

  constructor(private readonly canvas: HTMLCanvasElement) {
    const context = canvas.getContext("2d", { alpha: false });
    if (!context) throw new Error("This browser cannot draw on a canvas.");
    this.context = context;
  }

  /** Starts a frame, at the size that the canvas has on the page. */
  clear(): void {
    const { canvas, context } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = `500 ${TEXT_SIZE} ${getComputedStyle(canvas).fontFamily}`;
      context.imageSmoothingEnabled = false;
      context.textBaseline = "middle";
      // This turns off ligatures, which would make a times sign of the x in 64x64.
      context.letterSpacing = "0.01px";
    }
    this.color = undefined;
    this.box("surface", 0, 0, this.width, this.height);
  }

  box(color: Color, x: number, y: number, width: number, height: number): void {
    this.use(color);
    this.context.fillRect(x, y, width, height);
  }

  /** They stand in a band of the canvas. */
  bars(bars: Bars, top: number, height: number): void {
    const { heights, colors, thickness } = bars;
    const width = heights.length;
    const edges = [0];
    for (let x = 1; x <= width && edges.length <= MOST_BOXES; x++)
      if (colors[x] !== colors[x - 1] || heights[x] !== heights[x - 1]) edges.push(x);
    if (edges.length > MOST_BOXES) {
      this.context.drawImage(imageOfBars(bars, height), 0, 0, width, height, 0, top, width, height);
      return;
    }
    edges.forEach((x, i) => {
      const [color, filled = 0] = [colors[x], heights[x]];
      if (color)
        this.box(
          color,
          x,
          top + height - filled,
          (edges[i + 1] ?? x) - x,
          Math.min(filled, thickness),
        );
    });
  }

  fill(color: Color, path: Path2D): void {
    this.use(color);
    this.context.fill(path);
  }

  stroke(color: Color, width: number, path: Path2D): void {
    this.context.strokeStyle = resolve(color);
    this.context.lineWidth = width;
    this.context.stroke(path);
  }

  faintly(opacity: number, draw: () => void): void {
    this.context.globalAlpha = opacity;
    draw();
    this.context.globalAlpha = 1;
  }

  /** Cut to fit into `room`. `y` is the middle of the line. */
  text(color: Color, text: string, x: number, y: number, room = Infinity): void {
    const share = room / this.textWidth(text);
    const characters = Math.floor(text.length * share) - 2;
    if (share < 1 && characters < LEAST_CHARACTERS) return;
    this.use(color);
    if (share >= 1) this.context.fillText(text, x, y);
    else this.context.fillText(`${text.slice(0, characters)}…`, x, y, room);
  }

  textWidth(text: string): number {
    const width = this.textWidths.get(text) ?? this.context.measureText(text).width;
    if (this.textWidths.size > 10_000) this.textWidths.clear();
    this.textWidths.set(text, width);
    return width;
  }

  private use(color: Color): void {
    if (color !== this.color) this.context.fillStyle = resolve(color);
    this.color = color;
  }
}
