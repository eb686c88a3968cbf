// The page's script starts here: a tab and a panel for each command. It runs in the browser, and ../page.ts bundles it.
import { element, part } from "./dom.js";
import { Panel } from "./panel.js";
import { recall, remember } from "./storage.js";

const names: string[] = JSON.parse(decodeURIComponent(document.documentElement.dataset["commands"]!));
const panels = names.map((name) => new Panel(name));
const tabs = names.map((name, index) =>
  element("button", { type: "button", role: "tab", onclick: () => select(index) }, name),
);
const main = part(document, "main");
/** An element that leaves the document forgets how far it was scrolled. */
const scrollTops = new Map<Element, number>();
let selected = 0;

function select(index: number): void {
  selected = (index + names.length) % names.length;
  const [name, panel] = [names[selected]!, panels[selected]!];
  for (const [each, tab] of tabs.entries()) {
    Object.assign(tab, { ariaSelected: each === selected, tabIndex: each === selected ? 0 : -1 });
  }
  for (const box of main.querySelectorAll("#flags, #output")) scrollTops.set(box, box.scrollTop);
  main.replaceChildren(panel.node);
  for (const [box, top] of scrollTops) box.scrollTop = top;
  main.ariaLabel = name;
  document.title = `${name} · safespawn`;
  remember("tab", name);
  panel.refresh();
}

const tabList = part(document, "#tabs");
tabList.append(...tabs);
tabList.onkeydown = ({ key }) => {
  const target = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: -1 }[key];
  if (target === undefined) return;
  select(target);
  tabs[selected]!.focus();
};
// A restarted server's link differs only after the #, so pasting it here loads nothing by itself.
window.onhashchange = () => location.reload();
select(Math.max(names.indexOf(`${recall("tab")}`), 0));
