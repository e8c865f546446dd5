/** The bar at the top, the tab under it, and the keys that work everywhere. */
import type { Manifest } from "../data/trace";
import { button, el, fill, isShortcut, link, svg, titled } from "./dom";
import { baseName, printable } from "./format";
import { helpDialog } from "./help";
import { address, createVisit, currentRoute, lastAddress, type Tab } from "./route";
import { toggleTheme } from "./theme";
import { hideTooltip, tooltip } from "./tooltip";
import { later, statusTone } from "./widgets";

function logo(): SVGElement {
  const row = (x: number, y: number, width: number) =>
    svg("rect", { x, y, width, height: 3.5, rx: 1.2, fill: "#fff" });
  const tile = svg("rect", { width: 24, height: 24, rx: 6, fill: "#5457e5" });
  return svg(
    "svg",
    { viewBox: "0 0 24 24" },
    tile,
    row(5, 5, 14),
    row(8, 10.25, 11),
    row(13, 15.5, 6),
  );
}

function favicon(): HTMLLinkElement {
  const image = encodeURIComponent(new XMLSerializer().serializeToString(logo()));
  return Object.assign(el("link"), { rel: "icon", href: `data:image/svg+xml,${image}` });
}

function themeIcon(): SVGElement {
  const ring = svg("circle", {
    cx: 8,
    cy: 8,
    r: 6,
    fill: "none",
    stroke: "currentColor",
    "stroke-width": 1.5,
  });
  return svg(
    "svg",
    { viewBox: "0 0 16 16" },
    ring,
    svg("path", { d: "M8 2a6 6 0 0 1 0 12z", fill: "currentColor" }),
  );
}

function topBar(manifest: Manifest, navigation: HTMLElement, showHelp: () => void): HTMLElement {
  const state = manifest.status.split(":")[0];
  const pill = (tone: string, text: string | undefined, title: string) =>
    titled(link(`pill ${tone}`, address("overview"), text), title);
  return el(
    "header",
    "top",
    link("brand", address("overview"), logo(), "kernpath"),
    navigation,
    titled(el("span", "trace name", baseName(manifest.trace)), manifest.trace),
    manifest.filter && pill("warning", "filtered", manifest.filter),
    pill(statusTone(manifest), state, manifest.status),
    titled(button("icon", themeIcon(), toggleTheme), "Light or dark (T)"),
    titled(button("icon", "?", showHelp), "Keys (?)"),
  );
}

export function startShell(manifest: Manifest, tabs: [Tab, ...Tab[]]): void {
  const help = helpDialog(manifest.version);
  const navigation = el("nav");
  const main = el("main");
  let visit = new AbortController();

  function tabLink(tab: Tab, open: Tab): HTMLElement {
    const element = link(
      tab.applies?.(manifest) === false ? "idle" : "",
      address(tab.id),
      tab.title,
    );
    element.ariaCurrent = tab === open ? "page" : null;
    element.addEventListener("click", () => (element.href = lastAddress(tab.id)));
    return element;
  }

  function show(): void {
    const tab = tabs.find(({ id }) => id === currentRoute().tab) ?? tabs[0];
    visit.abort();
    visit = new AbortController();
    hideTooltip();
    fill(
      navigation,
      tabs.map((each) => tabLink(each, tab)),
    );
    const render = async () => tab.render(createVisit(manifest, tab, visit.signal));
    fill(main, later(render())).className = `${tab.id}-tab`;
    main.scrollTop = 0;
  }

  function onKey(event: KeyboardEvent): void {
    if (!isShortcut(event)) return;
    const tab = tabs[Number(event.key) - 1];
    if (tab) location.hash = lastAddress(tab.id);
    else if (event.key === "/") main.querySelector<HTMLElement>("[type=search]")?.focus();
    else if (event.key.toLowerCase() === "t") toggleTheme();
    else if (event.key !== "?") return;
    else if (help.open) help.close();
    else help.showModal();
    event.preventDefault();
  }

  document.title = `${printable(baseName(manifest.trace))} · kernpath`;
  document.head.append(favicon());
  document.body.append(
    topBar(manifest, navigation, () => help.showModal()),
    main,
    help,
    tooltip,
  );
  addEventListener("hashchange", show);
  addEventListener("keydown", onKey);
  show();
}
