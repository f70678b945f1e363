// Making elements. Text only ever becomes text nodes, so nothing from a file is taken for markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** Control characters are replaced, because a saved SVG file cannot hold them. */
function svg(tag, attributes = {}, ...children) {
  const legal = (child) =>
    typeof child === "string" ? child.replace(/[\0-\x1f\ufffe\uffff]/g, "\ufffd") : child;
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children.map(legal));
}

/** Each column is a heading and a function that gives its cell in a row. */
function table(columns, rows) {
  const row = (i) => html("tr", {}, ...columns.map(([, cell]) => html("td", {}, cell(i))));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...columns.map(([heading]) => html("th", {}, heading)))),
    html("tbody", {}, ...indices(rows).map(row)),
  );
}

/** A mode's number, which leads to its figures if they are drawn. */
const modeLink = (i, drawn) => (i < drawn ? html("a", { href: `#mode${i + 1}` }, `${i + 1}`) : `${i + 1}`);

function button(text, onClick) {
  const node = html("button", { type: "button" }, text);
  node.addEventListener("click", onClick);
  return node;
}

/** A labelled menu. `onChange` gets the position of the choice. */
function chooser(label, choices, onChange) {
  const menu = html("select", { name: label }, ...choices.map((choice) => html("option", {}, choice)));
  menu.addEventListener("change", () => onChange(menu.selectedIndex));
  return html("label", {}, label, menu);
}
