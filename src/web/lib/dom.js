// Builds elements. Strings only ever become text nodes, so users' text cannot become markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] A function under `onclick` or the like is a listener.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @type {(child: Child) => (Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child ? [child] : [];
}

/**
 * Replaces an element's content. If that held the focus, the same control in the new content gets it, or else the element.
 * @type {(element: HTMLElement, ...children: Child[]) => void}
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren();
  build(element, {}, children);
  if (!focused || focused === element) return;
  const heir = successor(focused, element) ?? Object.assign(element, { tabIndex: -1 });
  heir.focus({ preventScroll: true });
}

/** @type {(control: Element, within: HTMLElement) => HTMLElement | null} By its id, or a link by its address. */
function successor(control, within) {
  const address = control.getAttribute("href");
  return address ? within.querySelector(`a[href="${CSS.escape(address)}"]`) : document.getElementById(control.id);
}

/**
 * Leaves the same text alone, which a live region would otherwise announce again.
 * @type {(element: Element, text: string) => void}
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} id Of an element in index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
