// A figure is an SVG drawing that needs no style sheet, so that it looks the same once it is saved.

const INK = "#1f2933";
const FAINT = "#e4e8ec";
const WIDE = 672; // The widths of the page's two columns.
const NARROW = 504;
const PIXELS_PER_UNIT = 2; // In the images of maps and sections.

function textAt(x, y, text, anchor = "middle", attributes = {}) {
  return svg("text", { x, y, "text-anchor": anchor, fill: INK, ...attributes }, text);
}

/** A map from a range of values to one of positions, with its inverse. `stretch` is a power, for values ≥ 0. */
function scaleFrom(range, [start, end], stretch = 1) {
  const [first, last] = range.map((value) => value ** stretch);
  const scale = (value) => start + ((value ** stretch - first) / (last - first)) * (end - start);
  scale.invert = (position) => (first + ((position - start) / (end - start)) * (last - first)) ** (1 / stretch);
  return Object.assign(scale, { range });
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

class Figure {
  /** `name` is that of the saved file. `plot` is the area within the axes: left, top, width and height. */
  constructor(name, title, width, height, plot) {
    Object.assign(this, { name: name.replace(/[^\p{L}\p{N}-]/gu, "_"), width, height });
    this.plot = { ...plot, right: plot.left + plot.width, bottom: plot.top + plot.height };
    this.root = svg("svg", {
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      role: "img",
      "font-family": "Helvetica, Arial, sans-serif",
      "font-size": 12,
    });
    this.add("rect", { width, height, fill: "#fff" });
    const room = Math.floor(width / 7);
    const shown = title.length > room ? `${[...title].slice(0, room - 1).join("")}…` : title;
    this.root.append(textAt(width / 2, 17, shown, "middle", { "font-size": 13.5, class: "title" }));
    const caption = html(
      "figcaption",
      {},
      "Save as",
      button("PNG", async () => download(`${this.name}.png`, await this.asPng())),
      button("SVG", () => download(`${this.name}.svg`, new Blob([this.asSvg()], { type: "image/svg+xml" }))),
    );
    const column = width === WIDE ? "wide" : "narrow";
    this.node = html("figure", { id: this.name, class: column, "aria-label": title }, this.root, caption);
  }

  add(tag, attributes, ...children) {
    return this.root.appendChild(svg(tag, attributes, ...children));
  }

  /** The plot's area as a path. */
  get outline() {
    const { left, top, right, bottom } = this.plot;
    return `M${left},${top}H${right}V${bottom}H${left}Z`;
  }

  drawFrame(outline = this.outline) {
    this.add("path", { d: outline, fill: "none", stroke: INK, "stroke-width": 0.8 });
  }

  /** A group whose contents are cut to an outline. */
  addClipped(outline = this.outline) {
    const id = `${this.name}-clip`;
    this.add("clipPath", { id }, svg("path", { d: outline }));
    return this.add("g", { "clip-path": `url(#${id})` });
  }

  drawXAxis(scale, ticks, title = "", grid = "none") {
    const { left, top, width, bottom } = this.plot;
    const axis = this.add("g", { class: "x-axis" });
    for (const { value, label } of ticks) {
      const x = scale(value);
      axis.append(
        svg("path", { d: `M${x},${top}V${bottom}`, stroke: grid }),
        svg("path", { d: `M${x},${bottom}v4`, stroke: INK }),
        textAt(x, bottom + 17, label),
      );
    }
    if (title) this.root.append(textAt(left + width / 2, bottom + 34, title));
  }

  drawYAxis(scale, ticks, title = "", grid = "none") {
    const { left, top, height, right } = this.plot;
    const axis = this.add("g", { class: "y-axis" });
    for (const { value, label } of ticks) {
      const y = scale(value);
      axis.append(
        svg("path", { d: `M${left},${y}H${right}`, stroke: grid }),
        svg("path", { d: `M${left},${y}h-4`, stroke: INK }),
        textAt(left - 7, y, label, "end", { dy: "0.35em" }),
      );
    }
    const transform = `translate(13,${top + height / 2}) rotate(-90)`;
    if (title) this.root.append(textAt(0, 0, title, "middle", { transform }));
  }

  /** An image over the plot, in which each pixel has the colour of its cell, or grey for -1. */
  cellImage({ width, height, cells }, values, colours) {
    const palette = new Uint8Array(4 * (values.length + 1)).fill(255);
    palette.set(MISSING);
    values.forEach((value, cell) => palette.set(colours.colour(value), 4 * (cell + 1)));
    const packed = new Uint32Array(palette.buffer);
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < cells.length; i++) pixels[i] = packed[cells[i] + 1];
    const canvas = html("canvas", { width, height });
    canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
    const { plot } = this;
    const box = { x: plot.left, y: plot.top, width: plot.width, height: plot.height };
    return svg("image", { ...box, preserveAspectRatio: "none", href: canvas.toDataURL() });
  }

  /** Calls `handle(x, y, event)` for such events within the plot, in the figure's units. */
  listen(type, handle) {
    this.root.addEventListener(type, (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
      const { left, top, right, bottom } = this.plot;
      if (x >= left && x < right && y >= top && y < bottom) handle(x, y, event);
    });
  }

  /** Shows `describe(x, y)` beside the pointer, unless that is empty. */
  addReadout(describe) {
    const readout = document.getElementById("readout");
    for (const type of ["mousemove", "mouseleave"]) this.root.addEventListener(type, () => (readout.hidden = true));
    this.listen("mousemove", (x, y, event) => {
      readout.textContent = describe(x, y);
      readout.hidden = !readout.textContent;
      readout.style.left = `${Math.min(event.clientX + 14, innerWidth - readout.offsetWidth - 20)}px`;
      readout.style.top = `${event.clientY + 14}px`;
    });
  }

  asSvg() {
    return new XMLSerializer().serializeToString(this.root);
  }

  async asPng() {
    const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(this.asSvg())}` });
    await image.decode();
    const canvas = html("canvas", { width: 3 * this.width, height: 3 * this.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }
}
