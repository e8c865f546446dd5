/** The one tooltip, which follows the pointer and stays inside the window. */
import { type Child, el, fill } from "./dom";

const GAP = 14;

export const tooltip = el("div", "tooltip");
tooltip.hidden = true;

export function showTooltip({ clientX, clientY }: MouseEvent, content: Child): void {
  fill(tooltip, content).hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const x = Math.max(0, Math.min(clientX + GAP, innerWidth - width - GAP));
  const y = clientY + GAP + height < innerHeight ? clientY + GAP : clientY - GAP - height;
  tooltip.style.transform = `translate(${x}px, ${Math.max(0, y)}px)`;
}

export function hideTooltip(): void {
  tooltip.hidden = true;
}

export function withTooltip<E extends HTMLElement | SVGElement>(
  element: E,
  content: () => Child,
): E {
  element.onmousemove = (event) => showTooltip(event, content());
  element.onmouseleave = hideTooltip;
  return element;
}
