// Unpacking what the program put into the page.

function unpackBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function unpackFloats(base64) {
  const bytes = new DataView(unpackBytes(base64).buffer);
  return Float32Array.from({ length: bytes.byteLength / 4 }, (_, i) => bytes.getFloat32(4 * i, true));
}

/** Each coast as longitude, latitude, longitude, ... in degrees. coastlines.txt describes its own format. */
function unpackCoastlines(text) {
  const lines = text.split("\n").filter((line) => line && !line.startsWith("#"));
  return lines.map((line) => {
    const hundredths = [0, 0];
    for (let i = 0, bits = 0, shift = 0; i < line.length; i++) {
      const digit = line.charCodeAt(i) - 63;
      bits |= (digit & 31) << shift;
      shift += 5;
      if (digit >= 32) continue;
      hundredths.push(hundredths.at(-2) + (bits & 1 ? ~(bits >> 1) : bits >> 1));
      bits = shift = 0;
    }
    return Float32Array.from(hundredths.slice(2), (value) => value / 100);
  });
}

const unpackAxis = (axis) => ({ ...axis, edges: unpackFloats(axis.edges) });

/** What each byte of a map stands for, as a fraction of its largest magnitude. See report/maps.hpp. */
const FRACTIONS = indices(256).map((code) => (code ? ((code - 128) * Math.abs(code - 128)) / 127 ** 2 : NaN));

/** One analysed variable: where its cells lie, and their values in each mode and layer. */
class Field {
  constructor({ name, units, points, cells, layout, layers, patterns }) {
    Object.assign(this, { name, units, points, cells, kind: layout.kind });
    if (layout.x) {
      this.x = unpackAxis(layout.x);
      this.y = unpackAxis(layout.y);
    } else {
      this.latitudes = unpackFloats(layout.latitudes);
      this.longitudes = unpackFloats(layout.longitudes);
      this.columns = layout.columns;
      this.stationNames = layout.names ?? [];
    }
    this.layers = layers?.list ?? [{}];
    this.levelAxis = layers && unpackAxis(layers.axis);
    this.levelShares = layers?.shares && unpackFloats(layers.shares);
    this.patterns = patterns.map(({ largest, codes }) => ({ largest, codes: unpackBytes(codes) }));

    /** Whether each cell has a value in any layer. */
    this.isUsed = new Uint8Array(cells);
    this.patterns[0].codes.forEach((code, i) => (this.isUsed[i % cells] |= code > 0));
  }

  get isGeographic() {
    return this.kind !== "line" && this.kind !== "plane";
  }

  /** How many cells have values, but no place on a map. */
  get unplaced() {
    return this.latitudes?.filter((latitude, cell) => Number.isNaN(latitude) && this.isUsed[cell]).length ?? 0;
  }

  /** For each cell, with NaN for missing. */
  values(mode, layer) {
    const { largest, codes } = this.patterns[mode];
    const values = new Float64Array(this.cells);
    for (let i = 0; i < this.cells; i++) values[i] = largest[layer] * FRACTIONS[codes[layer * this.cells + i]];
    return values;
  }

  /** Longitude and latitude, or the plane's x and y. */
  centre(cell) {
    if (!this.x) return [this.longitudes[cell], this.latitudes[cell]];
    const columns = this.x.edges.length - 1;
    const middle = ({ edges }, i) => (edges[i] + edges[i + 1]) / 2;
    return [middle(this.x, cell % columns), middle(this.y, Math.floor(cell / columns))];
  }

  valueText(value) {
    return Number.isNaN(value) ? "missing" : `${numberText(value, 2)} ${this.units}`;
  }
}
