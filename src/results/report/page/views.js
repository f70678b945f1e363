// Map projections. A view has a `plot` area in a figure, and in that figure's units:
//   project(longitude, latitude) and invert(x, y);
//   turns, the shifts in longitude under which a place may appear;
//   boxAround(longitude, latitude, radius), which holds all places within so many degrees;
//   outline, and drawGraticule(figure, group).

const MAP_TOP = 28;
const GRATICULE = { fill: "none", stroke: INK, "stroke-opacity": 0.25, "stroke-width": 0.5 };

/** Longitude and latitude as x and y, with true shapes at the middle latitude. */
class CylindricalView {
  constructor(name, { west, east, south, north }) {
    const squeeze = east - west > 300 ? 1 : Math.max(0.3, Math.cos(((south + north) / 2) * DEGREE));
    const aspect = clamp(((east - west) * squeeze) / (north - south), 0.4, 8);
    const width = Math.round(Math.min(WIDE - 76, 360 * aspect));
    const plot = { left: Math.round((WIDE - width) / 2) + 16, top: MAP_TOP, width, height: Math.round(width / aspect) };
    Object.assign(this, { name, plot });
    this.x = scaleFrom([west, east], [plot.left, plot.left + width]);
    this.y = scaleFrom([south, north], [plot.top + plot.height, plot.top]);
    this.turns = multiplesBetween(west - 360, east + 360, 360);
    this.outline = `M${plot.left},${plot.top}h${width}v${plot.height}h${-width}Z`;
  }

  project(longitude, latitude) {
    return [this.x(longitude), this.y(latitude)];
  }

  invert(x, y) {
    return [this.x.invert(x), this.y.invert(y)];
  }

  boxAround(longitude, latitude, radius) {
    const reach = Math.min(180, radius / Math.cos(Math.min(90, Math.abs(latitude) + radius) * DEGREE));
    return [this.x(longitude - reach), this.y(latitude + radius), this.x(longitude + reach), this.y(latitude - radius)];
  }

  drawGraticule(figure, group) {
    const { left, top, width, height } = this.plot;
    const meridians = axisTicks("longitude", this.x.range, Math.max(2, width / 66));
    const parallels = axisTicks("latitude", this.y.range, Math.max(3.2, height / 42));
    const lines = [
      ...meridians.map(({ value }) => `M${this.x(value)},${top}v${height}`),
      ...parallels.map(({ value }) => `M${left},${this.y(value)}h${width}`),
    ];
    group.append(svg("path", { d: lines.join(""), ...GRATICULE }));
    figure.drawXAxis(this.x, meridians);
    figure.drawYAxis(this.y, parallels);
  }
}

/** Stereographic, from a pole (1 or -1) to a latitude. Greenwich points down in the north, and up in the south. */
class PolarView {
  constructor(pole, rim) {
    const radius = 180;
    Object.assign(this, { pole, rim, radius, turns: [0], name: pole > 0 ? "North polar" : "South polar" });
    this.plot = { left: WIDE / 2 - radius, top: MAP_TOP + 14, width: 2 * radius, height: 2 * radius };
    this.centre = [WIDE / 2, this.plot.top + radius];
    this.size = radius / Math.tan(((90 - pole * rim) * DEGREE) / 2);
    this.outline = this.circle(radius);
  }

  circle(radius) {
    const arc = (reach) => `a${radius},${radius} 0 0 0 ${reach},0`;
    return `M${this.centre[0] - radius},${this.centre[1]}${arc(2 * radius)}${arc(-2 * radius)}Z`;
  }

  distanceTo(latitude) {
    return this.size * Math.tan((Math.min(170, 90 - this.pole * latitude) * DEGREE) / 2);
  }

  along(longitude, distance) {
    const [x, y] = this.centre;
    return [x + distance * Math.sin(longitude * DEGREE), y + this.pole * distance * Math.cos(longitude * DEGREE)];
  }

  project(longitude, latitude) {
    return this.along(longitude, this.distanceTo(latitude));
  }

  invert(x, y) {
    const [right, down] = [x - this.centre[0], y - this.centre[1]];
    const colatitude = (2 * Math.atan(Math.hypot(right, down) / this.size)) / DEGREE;
    return [Math.atan2(right, this.pole * down) / DEGREE, this.pole * (90 - colatitude)];
  }

  boxAround(longitude, latitude, radius) {
    const [x, y] = this.project(longitude, latitude);
    const reach = this.distanceTo(latitude - this.pole * radius) - this.distanceTo(latitude);
    return [x - reach, y - reach, x + reach, y + reach];
  }

  drawGraticule(figure, group) {
    const lines = [];
    for (const longitude of multiplesBetween(0, 330, 30)) {
      lines.push(`M${this.centre}L${this.along(longitude, this.radius)}`);
      const [x, y] = this.along(longitude, this.radius + 10 + 12 * Math.abs(Math.sin(longitude * DEGREE)));
      figure.root.append(textAt(x, y, longitudeText(longitude), "middle", { dy: "0.35em", class: "meridian" }));
    }
    const halo = { "font-size": 10, stroke: "#fff", "stroke-width": 2, "stroke-opacity": 0.7, "paint-order": "stroke" };
    for (const { value, label } of axisTicks("latitude", [this.rim, 90 * this.pole], 5)) {
      const distance = this.distanceTo(value);
      if (distance < 15 || distance > this.radius - 12) continue;
      lines.push(this.circle(distance));
      figure.root.append(textAt(...this.along(165, distance), label, "middle", { dy: "0.35em", ...halo }));
    }
    group.append(svg("path", { d: lines.join(""), ...GRATICULE }));
  }
}

/** The least box around the used cells of a field with places. Its longitudes leave out their widest gap. */
function boxAroundPlaces(field) {
  const isShown = (degrees, cell) => field.isUsed[cell] && !Number.isNaN(degrees);
  const longitudes = Float64Array.from(field.longitudes.filter(isShown), (degrees) => modulo(degrees, 360)).sort();
  if (longitudes.length === 0) return { west: -180, east: 180, south: -90, north: 90 };
  let [west, east] = [longitudes[0], longitudes.at(-1)];
  for (let i = 1; i < longitudes.length; i++) {
    if (longitudes[i - 1] + 360 - longitudes[i] < east - west) [west, east] = [longitudes[i], longitudes[i - 1] + 360];
  }
  const [south, north] = extent(field.latitudes.filter(isShown));
  const size = Math.max(east - west, north - south) || 1;
  const spacing = Math.sqrt(((east - west) * (north - south)) / longitudes.length);
  const margin = field.kind === "stations" ? Math.min(8, 0.06 * size) : 0.8 * spacing || 0.01 * size;
  const stretch = 1 / Math.max(0.3, Math.cos(((south + north) / 2) * DEGREE));
  const isRound = east - west + 2 * margin > 330;
  return {
    west: isRound ? -180 : west - margin * stretch,
    east: isRound ? 180 : east + margin * stretch,
    south: Math.max(-90, south - margin),
    north: Math.min(90, north + margin),
  };
}

function boxAroundField(field) {
  if (field.kind !== "grid") return boxAroundPlaces(field);
  const [west, east] = extent(field.x.edges);
  const [south, north] = extent(field.y.edges);
  if (east - west < 359.9) return { west, east, south, north };
  const start = Math.abs(west) < 90 ? 0 : -180;
  return { west: start, east: start + 360, south, north };
}

/** The views that suit a field, with the best first. */
function viewsOf(field) {
  const box = boxAroundField(field);
  const { west, east, south, north } = box;
  if (east - west < 359.9) return [new CylindricalView("Longitude and latitude", box)];
  const views = [west + 180, west].map((middle) => {
    const name = `Centred on ${longitudeText(middle)}`;
    return new CylindricalView(name, { ...box, west: middle - 180, east: middle + 180 });
  });
  for (const [pole, near, far] of [[1, north, south], [-1, -south, -north]]) {
    if (near < 60) continue;
    const isCap = far > 10;
    views.splice(isCap ? 0 : views.length, 0, new PolarView(pole, pole * (isCap ? far : 40)));
  }
  return views;
}
