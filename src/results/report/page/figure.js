// A figure is an SVG drawing that needs no style sheet, so that it looks the same once it is saved.

const INK = "#1f2933";
const FAINT = "#e4e8ec";
const WIDE = 672; // The widths of the page's two columns.
const NARROW = 504;
const FULL = 2 * WIDE + 18; // Under two wide figures.
const LEGEND_HEIGHT = 18;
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

const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Where the keyboard has left the pointer in each figure. It outlasts a redrawing. */
const cursors = new Map();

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
      "aria-label": legalText(title),
      "font-family": "Helvetica, Arial, sans-serif",
      "font-size": 12,
    });
    this.add("rect", { width, height, fill: "#fff" });
    const shown = shortened(title, Math.floor(width / 7));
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

  /** A line of text at the very bottom, in `LEGEND_HEIGHT` units. It may be left out. */
  drawFootnote(text) {
    const style = { class: "legend", "font-size": 11 };
    if (text) this.root.append(textAt(this.width / 2, this.height - 6, text, "middle", style));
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
    values.forEach((value, cell) => palette.set(colours.colour(value, cell), 4 * (cell + 1)));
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

  /**
   * Shows `describe(x, y)` beside the pointer, unless that is empty, and calls any `pick(x, y)` on a click. Once the
   * figure has the focus, the arrow keys move a pointer too, and Enter clicks.
   */
  addReadout(describe, pick) {
    const [readout, ring] = ["readout", "cursor"].map((id) => document.getElementById(id));
    const show = (x, y) => {
      const at = new DOMPoint(x, y).matrixTransform(this.root.getScreenCTM());
      readout.textContent = describe(x, y);
      readout.hidden = !readout.textContent;
      readout.style.left = `${Math.min(at.x + 14, innerWidth - readout.offsetWidth - 20)}px`;
      readout.style.top = `${Math.min(at.y + 14, innerHeight - readout.offsetHeight)}px`;
      Object.assign(ring.style, { left: `${at.x}px`, top: `${at.y}px` });
    };
    const hide = () => (readout.hidden = ring.hidden = true);
    for (const type of ["mousemove", "mouseleave"]) this.root.addEventListener(type, hide);
    this.listen("mousemove", show);
    if (pick) this.listen("click", pick);

    const { left, right, top, bottom } = this.plot;
    this.root.tabIndex = 0;
    this.root.addEventListener("keydown", (event) => {
      let [x, y] = cursors.get(this.name) ?? [(left + right) / 2, (top + bottom) / 2];
      if (event.key === "Enter" && pick) pick(x, y);
      if (event.key === "Escape" || event.key === "Tab") hide();
      if (!ARROW_KEYS[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      const [across, down] = ARROW_KEYS[event.key].map((sign) => sign * (event.shiftKey ? 20 : 2));
      [x, y] = [clamp(x + across, left, right - 0.5), clamp(y + down, top, bottom - 0.5)];
      cursors.set(this.name, [x, y]);
      show(x, y);
      ring.hidden = false;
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
