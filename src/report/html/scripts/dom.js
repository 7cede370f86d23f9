// Helpers that create elements. Text always becomes a text node, so a study cannot inject markup.

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node[name] = value;
    else if (name === 'style') Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return append(node, children);
}

/** Appends nodes, strings and arrays of them. Skips `false`, `null` and `undefined`. */
function append(node, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) node.append(child);
  }
  return node;
}

function replaceContent(node, ...children) {
  node.replaceChildren();
  return append(node, children);
}

function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return populate(
    document.createElementNS('http://www.w3.org/2000/svg', tag),
    attributes,
    children,
  );
}

const svgPath = (className, d) => svg('path', {class: className, d});
const button = (text, onclick, attributes) =>
  html('button', {type: 'button', ...attributes, onclick}, text);

/** Returns a table whose head has the given `th` elements. */
const table = (className, heads, body) =>
  html('table', {class: className}, html('thead', {}, html('tr', {}, heads)), body);

/** Joins the parts that are present, so that a part can be written as `condition && text`. */
const joinPresent = (parts, separator = ' ') => parts.filter(Boolean).join(separator);
const lead = (...parts) => html('p', {class: 'lead'}, joinPresent(parts));
const note = (...parts) => html('p', {class: 'note'}, joinPresent(parts));
/** Returns a message that says why a section has nothing to show. */
const emptyMessage = why => html('p', {class: 'empty'}, why);

/** Returns a row of buttons, of which exactly one is pressed. */
function buttonGroup(label, names, chosen, choose) {
  const press = index => {
    buttons.forEach((node, i) => node.setAttribute('aria-pressed', i === index));
    choose(index);
  };
  const buttons = names.map((name, index) =>
    button(name, () => press(index), {'aria-pressed': String(index === chosen)}),
  );
  return html('div', {class: 'switcher', role: 'group', 'aria-label': label}, buttons);
}

function dropdown(label, names, chosen, choose) {
  const options = names.map((name, index) => html('option', {selected: index === chosen}, name));
  const onchange = event => choose(event.target.selectedIndex);
  return html('label', {class: 'picker'}, label, html('select', {onchange}, options));
}

/** Puts controls beside a section's heading. */
function addControls(section, ...controls) {
  section.querySelector('h2').after(html('div', {class: 'controls'}, controls));
}

const textMeasurer = document.createElement('canvas').getContext('2d');
textMeasurer.font = `11px ${getComputedStyle(document.body).fontFamily}`;

/** Returns the width of a plot label in pixels. */
const textWidth = text => textMeasurer.measureText(text).width;

/** Returns a plot label. A label wider than `available` pixels is shortened in the middle. */
function label(text, attributes, available = Infinity) {
  if (textWidth(text) <= available) return svg('text', attributes, text);
  const letters = [...text];
  const cut = kept => [...letters.slice(0, kept), '…', ...letters.slice(-kept)].join('');
  let kept = Math.min(letters.length >> 1, Math.ceil(available / 6));
  while (kept > 1 && textWidth(cut(kept)) > available) kept--;
  return svg('text', attributes, cut(Math.max(kept, 1)), svg('title', {}, text));
}
