/** A string always becomes a text node: nothing on this page is built from markup. */
export type Child = Node | string;

export function byId<Found extends Element = HTMLElement>(id: string): Found {
  return document.querySelector<Found>(`#${id}`)!;
}

export function element(tag: string, className: string, ...children: Child[]): HTMLElement {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** `share` is from 0 to 1. */
export function bar(share: number, tone = ''): HTMLElement {
  const fill = element('span', tone);
  fill.style.width = share > 0 ? `max(2px, ${Math.min(share * 100, 100).toFixed(1)}%)` : '0';
  return element('span', 'bar', fill);
}

/** Lets a long NAME_OF_THIS_KIND wrap after an underscore rather than inside a word. */
export function breakable(text: string): Child[] {
  return text.split(/(?<=_)/).flatMap((part, i) => (i === 0 ? [part] : [element('wbr', ''), part]));
}

export function note(text: string): HTMLElement {
  return element('p', 'note', text);
}

/** The first `textColumns` are set left, and the others right, as numbers. */
export function table(headings: string[], rows: Child[][], textColumns = 1): HTMLElement {
  const row = (tag: string, cells: Child[]): HTMLElement =>
    element('tr', '', ...cells.map((cell, i) => element(tag, i < textColumns ? '' : 'number', cell)));
  const head = headings.length > 0 ? [element('thead', '', row('th', headings))] : [];
  return element('table', '', ...head, element('tbody', '', ...rows.map((cells) => row('td', cells))));
}

/** Gives `parent` these children, but keeps the nodes that did not change, and with them what the reader selected. */
export function show(parent: Element, ...children: Child[]): void {
  children.forEach((child, i) => {
    const next = typeof child === 'string' ? new Text(child) : child;
    const old = parent.childNodes[i] as ChildNode | undefined;
    if (!old) parent.append(next);
    else if (old instanceof Element && old.cloneNode().isEqualNode(next.cloneNode())) {
      show(old, ...Array.from(next.childNodes));
    } else if (!old.isEqualNode(next)) old.replaceWith(next);
  });
  while (parent.childNodes.length > children.length) parent.lastChild!.remove();
}
