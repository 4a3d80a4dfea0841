// The one place that makes elements. Whatever is not made by h becomes a text node.

const SVG = 'http://www.w3.org/2000/svg';

class Sketch {
  constructor(tag, attributes, children) {
    Object.assign(this, { tag, attributes, children });
  }
}

// h describes an element: h('a.name', {href}, 'text'). Beside HTML's attributes it takes
// key, which identifies it among its siblings; style, an object; initial, a field's
// first value; and created, which is called with the new element.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const attributes = children[0]?.constructor === Object ? { ...children.shift() } : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(' ') || null;
  return new Sketch(tag || 'div', attributes, children);
}

const shown = child => child != null && child !== false && child !== '';
const drawn = new WeakMap();

// draw makes an element's children match their description. It keeps the elements that
// it can, and with them focus, selection, what was typed and running animations.
export function draw(parent, ...content) {
  const old = new Map([...parent.childNodes].map(node => [drawn.get(node)?.id ?? node, node]));
  const seen = new Map();
  const wanted = content.flat(Infinity).filter(shown).map(child => {
    const sort = child instanceof Sketch ? `${child.tag} ${child.attributes.key ?? ''}` : '#text';
    seen.set(sort, (seen.get(sort) ?? 0) + 1);
    const id = `${seen.get(sort)} ${sort}`;
    const node = old.get(id);
    old.delete(id);
    return { id, child, node };
  });
  for (const node of old.values()) node.remove();

  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const { id, child, node: kept } of wanted) {
    const node = kept ?? create(parent, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child instanceof Sketch) update(node, child, drawn.get(node)?.attributes);
    else if (node.data !== String(child)) node.data = child;
    drawn.set(node, { id, attributes: child.attributes });
  }
  // An element that changes places loses the focus.
  if (document.activeElement === document.body && focused?.isConnected) focused.focus({ preventScroll: true });
}

function create(parent, child) {
  if (!(child instanceof Sketch)) return document.createTextNode('');
  return child.tag === 'svg' || parent.namespaceURI === SVG
    ? document.createElementNS(SVG, child.tag)
    : document.createElement(child.tag);
}

const ownAttributes = new Set(['key', 'initial', 'created']);

function update(element, { attributes, children }, before) {
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (value === before?.[name] || ownAttributes.has(name)) continue;
    if (name.startsWith('on')) element[name] = value;
    else if (name === 'style') restyle(element, value, before?.style);
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : value);
  }
  draw(element, children);
  if (before) return;
  if (attributes.initial != null) element.value = attributes.initial;
  attributes.created?.(element);
}

function restyle(element, style, before) {
  for (const name of Object.keys({ ...before, ...style })) element.style.setProperty(name, style?.[name] ?? '');
}
