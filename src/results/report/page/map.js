// Maps of fields with a latitude and a longitude.

/** A path through the parts of lines (longitude, latitude, ...) that are in view, without what is too small to see. */
function pathInView(view, lines) {
  const { left, top, width, height } = view.plot;
  const sides = ([x, y]) => (x < left) | ((x > left + width) << 1) | ((y < top) << 2) | ((y > top + height) << 3);
  const text = ([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`;
  const path = [];
  for (const turn of view.turns) {
    for (const line of lines) {
      const before = path.length;
      let [from, isDrawing, length] = [view.project(line[0] + turn, line[1]), false, 0];
      for (let i = 2; i < line.length; i += 2) {
        const to = view.project(line[i] + turn, line[i + 1]);
        const isLast = i + 2 === line.length;
        const step = Math.abs(to[0] - from[0]) + Math.abs(to[1] - from[1]);
        if (step < 1 && !(isLast && isDrawing)) continue;
        length += step;
        const isSeen = !(sides(from) & sides(to));
        if (isSeen) path.push(isDrawing ? ` ${text(to)}` : `M${text(from)} ${text(to)}`);
        [from, isDrawing] = [to, isSeen];
      }
      if (length < 6) path.length = before; // It would be a speck.
    }
  }
  return path.join("");
}

/** Draws the maps of one field, and keeps what they share. */
class Atlas {
  constructor(field, coastlines) {
    Object.assign(this, { field, coastlines, views: viewsOf(field), lookups: new Map(), coasts: new Map() });
  }

  lookupFor(view) {
    const { field, lookups } = this;
    if (lookups.has(view)) return lookups.get(view);
    if (field.kind === "grid") {
      lookups.set(view, Lookup.ofGrid(field, view));
    } else {
      this.shapeOf ??= cellShapes(field);
      lookups.set(view, Lookup.ofShapes(field, this.shapeOf, view));
    }
    return lookups.get(view);
  }

  /**
   * With `shares`, significant stations get a dot, and the others are smaller. Returns a function from a position in
   * the figure to the station there, or -1.
   */
  drawStations(group, view, values, colours, shares) {
    const { left, top, width, height } = view.plot;
    const radius = clamp(0.18 * Math.sqrt((width * height) / values.length), 1.2, 6);
    const dots = indices(values.length)
      .flatMap((cell) => {
        const [longitude, latitude] = this.field.centre(cell);
        const own = modulo(longitude + 180, 360) - 180;
        return view.turns.map((turn) => ({ cell, at: view.project(own + turn, latitude) }));
      })
      .filter(({ at: [x, y] }) => x >= left && x <= left + width && y >= top && y <= top + height);
    // Significant and strong values go on top.
    const strength = ({ cell }) => Math.abs((colours.amplitudes ?? values)[cell]) || 0;
    dots.sort((a, b) => isMarked(shares, a.cell) - isMarked(shares, b.cell) || strength(a) - strength(b));
    const stations = group.appendChild(svg("g", { stroke: INK, "stroke-width": radius / 10 }));
    for (const { cell, at } of dots) {
      const colour = colours.colour(values[cell], cell);
      const r = shares && !isMarked(shares, cell) ? 0.65 * radius : radius;
      stations.append(svg("circle", { cx: at[0].toFixed(1), cy: at[1].toFixed(1), r, fill: cssColour(colour) }));
      if (isMarked(shares, cell)) stations.append(dotsAt([at], inkOn(colour), 0.55 * radius));
    }
    return (x, y) => dots.findLast(({ at }) => Math.hypot(at[0] - x, at[1] - y) <= radius + 1)?.cell ?? -1;
  }

  /** `cut` is a line to mark, and `onPick` gets the cell that is clicked. Both may be left out. */
  drawMap({ name, title, label, colours: shared, shares, legend, describe }, view, values, { cut, onPick }) {
    const { field } = this;
    const barTop = view.plot.top + view.plot.height + 32;
    const figure = new Figure(name, title, WIDE, barTop + 48 + (legend ? LEGEND_HEIGHT : 0), view.plot);
    const colours = shared ?? new ColourScale([values]);
    const group = figure.addClipped(view.outline);
    const lookup = field.kind === "stations" ? null : this.lookupFor(view);
    if (lookup) group.append(figure.cellImage(lookup, values, colours));
    if (lookup && shares) group.append(...stippleCells(lookup, values, colours, shares));

    if (!this.coasts.has(view)) this.coasts.set(view, pathInView(view, this.coastlines));
    const pen = { fill: "none", stroke: INK, "stroke-linejoin": "round" };
    group.append(svg("path", { class: "coasts", d: this.coasts.get(view), ...pen, "stroke-width": 0.55 }));
    view.drawGraticule(figure, group);
    if (cut) group.append(svg("path", { class: "cut", d: pathInView(view, [cut]), ...pen, "stroke-dasharray": "5 3" }));
    const cellAt = lookup ? (x, y) => lookup.cellAt(x, y) : this.drawStations(group, view, values, colours, shares);
    figure.drawFrame(view.outline);
    colours.drawBar(figure, barTop, label);
    figure.drawFootnote(legend);

    const describePlace = (x, y) => {
      const cell = cellAt(x, y);
      if (cell < 0) return "";
      const [longitude, latitude] = field.centre(cell);
      const place = `${latitudeText(latitude, 2)}, ${longitudeText(longitude, 2)}`;
      const text = describe?.(cell) ?? field.valueText(values[cell]);
      return [field.stationNames?.[cell], place, text].filter(Boolean).join("\n");
    };
    figure.addReadout(describePlace, onPick && ((x, y) => cellAt(x, y) >= 0 && onPick(cellAt(x, y))));
    if (onPick) figure.root.style.cursor = "crosshair";
    return figure;
  }
}
