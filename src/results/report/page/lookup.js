/** The cell under each pixel of a plot, or -1. It is worked out once for a view, and serves every mode and layer. */
class Lookup {
  constructor(plot) {
    this.plot = plot;
    this.width = plot.width * PIXELS_PER_UNIT;
    this.height = plot.height * PIXELS_PER_UNIT;
    this.cells = new Int32Array(this.width * this.height).fill(-1);
  }

  /** The middles of pixels, in the figure's units. */
  xOf(column) {
    return this.plot.left + (column + 0.5) / PIXELS_PER_UNIT;
  }

  yOf(row) {
    return this.plot.top + (row + 0.5) / PIXELS_PER_UNIT;
  }

  columnAt(x) {
    return Math.floor((x - this.plot.left) * PIXELS_PER_UNIT);
  }

  rowAt(y) {
    return Math.floor((y - this.plot.top) * PIXELS_PER_UNIT);
  }

  cellAt(x, y) {
    return this.cells[this.rowAt(y) * this.width + this.columnAt(x)];
  }

  /** Calls `visit(pixel, x, y)` for each. */
  forEachPixel(visit) {
    for (let row = 0, pixel = 0; row < this.height; row++) {
      for (let column = 0; column < this.width; column++) visit(pixel++, this.xOf(column), this.yOf(row));
    }
  }

  /** For cells in rows and columns between edges, which the scales `x` and `y` place in the plot. */
  static ofPlane(plot, xEdges, x, yEdges, y) {
    const lookup = new Lookup(plot);
    const columns = indices(lookup.width).map((i) => cellBetween(xEdges, x.invert(lookup.xOf(i))));
    for (let i = 0; i < lookup.height; i++) {
      const row = cellBetween(yEdges, y.invert(lookup.yOf(i)));
      const cells = columns.map((column) => (column < 0 || row < 0 ? -1 : row * (xEdges.length - 1) + column));
      lookup.cells.set(cells, i * lookup.width);
    }
    return lookup;
  }

  /** For a grid of longitudes and latitudes. */
  static ofGrid({ x: { edges: meridians }, y: { edges: parallels } }, view) {
    const lookup = new Lookup(view.plot);
    lookup.forEachPixel((pixel, x, y) => {
      const [longitude, latitude] = view.invert(x, y);
      const column = cellBetween(meridians, meridians[0] + modulo(longitude - meridians[0], 360));
      const row = cellBetween(parallels, latitude);
      if (column >= 0 && row >= 0) lookup.cells[pixel] = row * (meridians.length - 1) + column;
    });
    return lookup;
  }

  /** Each cell claims the pixels in its shape. Of the copies of a cell in a halo, the one with values wins. */
  static ofShapes(field, shapeOf, view) {
    const lookup = new Lookup(view.plot);
    const { width, height, cells } = lookup;
    const places = new Float64Array(3 * cells.length);
    lookup.forEachPixel((pixel, x, y) => places.set(unitVector(...view.invert(x, y)), 3 * pixel));
    const nearest = new Float64Array(cells.length).fill(Infinity);
    for (let cell = 0; cell < field.cells; cell++) {
      const shape = shapeOf(cell);
      if (!shape) continue;
      const [longitude, latitude] = field.centre(cell);
      const handicap = field.isUsed[cell] ? 1 : 1.05;
      for (const turn of view.turns) {
        const box = view.boxAround(modulo(longitude + 180, 360) - 180 + turn, latitude, shape.radius / DEGREE);
        const [left, right] = [Math.max(0, lookup.columnAt(box[0])), Math.min(width - 1, lookup.columnAt(box[2]))];
        const [top, bottom] = [Math.max(0, lookup.rowAt(box[1])), Math.min(height - 1, lookup.rowAt(box[3]))];
        for (let row = top; row <= bottom; row++) {
          for (let pixel = row * width + left; pixel <= row * width + right; pixel++) {
            const distance = handicap * shape.distance(places[3 * pixel], places[3 * pixel + 1], places[3 * pixel + 2]);
            if (distance >= nearest[pixel]) continue;
            nearest[pixel] = distance;
            cells[pixel] = cell;
          }
        }
      }
    }
    return lookup;
  }
}
