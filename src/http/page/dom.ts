/** Makes an element. Strings become text nodes, so help text and output are never read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** An element that index.html is known to hold. */
export const part = <Type extends HTMLElement = HTMLElement>(root: ParentNode, selector: string): Type =>
  root.querySelector<Type>(selector)!;
