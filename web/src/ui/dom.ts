/** Builds elements. A string always becomes a text node, so no name can turn into markup. */
import { printable } from "./format";

export type Child = Node | string | null | undefined | false | Child[];

export function fill<E extends Element>(parent: E, ...children: Child[]): E {
  parent.replaceChildren();
  append(parent, children);
  return parent;
}

function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(typeof child === "string" ? printable(child) : child);
}

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  return fill(element, children);
}

export function svg(
  tag: keyof SVGElementTagNameMap,
  attributes: Record<string, string | number>,
  ...children: Child[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, children);
}

export function styled<E extends HTMLElement>(element: E, style: Partial<CSSStyleDeclaration>): E {
  Object.assign(element.style, style);
  return element;
}

export function titled<E extends HTMLElement>(element: E, title: string): E {
  element.title = printable(title);
  return element;
}

export function button(className: string, label: Child, onClick: () => void): HTMLButtonElement {
  const element = el("button", className, label);
  element.addEventListener("click", onClick);
  return element;
}

export function link(className: string, address: string, ...children: Child[]): HTMLAnchorElement {
  const element = el("a", className, children);
  element.href = address;
  return element;
}

/** A share as a CSS length. */
export function percent(share: number): string {
  return `${(share * 100).toFixed(4)}%`;
}

/** Whether a key is meant for the page, and not for a field or the browser. */
export function isShortcut(event: KeyboardEvent): boolean {
  const isTyping = event.target instanceof Element && event.target.matches("[type=search], select");
  return !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey;
}
