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

const settingOf = ({ run }, name) => new Map(run.settings).get(name);

/** Smaller ones are held as this. */
const LEAST_P_VALUE = 1e-6;

/** The patterns of one variable of the file, at a byte for each cell. `Coding` in report/contents.hpp defines those. */
class Stack {
  constructor(patterns, cells, coding) {
    this.patterns = patterns.map((pattern) => ({ ...pattern, codes: unpackBytes(pattern.codes) }));
    Object.assign(this, { cells, coding });
  }

  /** What a byte other than 0 stands for in one map. */
  decode(code, { least, largest }, layer) {
    if (this.coding === "share") return (code - 1) / 254;
    if (this.coding === "signed_mean") return (largest[layer] * (code - 128) * Math.abs(code - 128)) / 127 ** 2;
    return code === 1 ? least[layer] : least[layer] * (largest[layer] / least[layer]) ** ((code - 1) / 254);
  }

  /** For each cell, with NaN for missing. */
  values(pattern, layer) {
    const own = this.patterns[pattern];
    const meanings = Float64Array.from(indices(256), (code) => (code ? this.decode(code, own, layer) : NaN));
    const values = new Float64Array(this.cells);
    for (let i = 0; i < this.cells; i++) values[i] = meanings[own.codes[layer * this.cells + i]];
    return values;
  }
}

/** One analysed variable: where its cells lie, and its stacks by name. The first of those has every point. */
class Field {
  constructor({ name, side, units, points, cells, isMerged, layout, layers, stacks }) {
    Object.assign(this, { name, side, units, points, cells, isMerged, kind: layout.kind });
    this.fullName = side ? `${side} ${name}` : name;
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
    this.stacks = {};
    for (const { key, coding, patterns } of stacks) this.stacks[key] = new Stack(patterns, cells, coding);
    this.firstStack = this.stacks[stacks[0].key];

    /** Whether each cell has a value in any layer. */
    this.isUsed = new Uint8Array(cells);
    this.firstStack.patterns[0].codes.forEach((code, i) => (this.isUsed[i % cells] |= code > 0));
  }

  get isGeographic() {
    return this.kind !== "line" && this.kind !== "plane";
  }

  /** How many cells have values, but no place on a map. */
  get unplaced() {
    return this.latitudes?.filter((latitude, cell) => Number.isNaN(latitude) && this.isUsed[cell]).length ?? 0;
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
