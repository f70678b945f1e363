// Making elements. Text only ever becomes text nodes, so nothing from a file is taken for markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** Without control characters, because a saved SVG file cannot hold them. */
const legalText = (text) => text.replace(/[\0-\x1f\ufffe\uffff]/g, "\ufffd");

function svg(tag, attributes = {}, ...children) {
  const legal = (child) => (typeof child === "string" ? legalText(child) : child);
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

/** A mode's number or name, which leads to its figures if they are drawn. */
const modeLink = (i, drawn, text = `${i + 1}`) => (i < drawn ? html("a", { href: `#mode${i + 1}` }, text) : text);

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

/** A labelled slider through some texts, which starts at the position `first`. `onChange` gets the new one. */
function slider(label, texts, first, onChange) {
  const input = html("input", { type: "range", name: label, min: 0, max: texts.length - 1, value: first });
  const output = html("output", { "aria-hidden": "true" });
  const show = () => (output.textContent = input.ariaValueText = texts[input.valueAsNumber]);
  input.addEventListener("input", () => {
    show();
    onChange(input.valueAsNumber);
  });
  show();
  return html("label", { class: "slider" }, label, input, output);
}
