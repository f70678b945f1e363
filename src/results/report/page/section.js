// Figures against levels and other axes: planes, vertical sections and the variance by level.

const PLANE_PLOT = { left: 66, top: 28, width: WIDE - 88, height: 230 };

const axisTitle = ({ role, name, units }) => (/^(lat|long)itude$/.test(role) ? "" : withUnits(name, units));

/** Draws an axis of the data at the left, and returns its scale. Depths that crowd near the top are stretched. */
function drawUprightAxis(figure, axis, grid) {
  const { edges, runsDown, units, role } = axis;
  const { top, bottom } = figure.plot;
  const range = extent(edges);
  const isCrowded = runsDown && units === "m" && range[0] >= 0 && edges[edges.length >> 1] < range[1] / 3;
  const scale = scaleFrom(range, runsDown ? [top, bottom] : [bottom, top], isCrowded ? 0.5 : 1);
  let ticks = axisTicks(role, range, 7);
  if (isCrowded) {
    const depths = [0];
    for (let depth = roundStep(range[1] / 200); depth <= range[1]; depth = roundStep(1.5 * depth)) depths.push(depth);
    ticks = depths.filter((depth) => depth >= range[0]).map((value) => ({ value, label: numberText(value) }));
  }
  figure.drawYAxis(scale, ticks, axisTitle(axis), grid);
  return scale;
}

/** Values in rows and columns between the edges of two axes. */
function drawPlane({ name, title, label, colours: shared, shares, legend, describe }, field, xAxis, yAxis, values) {
  const barTop = PLANE_PLOT.top + PLANE_PLOT.height + (axisTitle(xAxis) ? 48 : 32);
  const figure = new Figure(name, title, WIDE, barTop + 48 + (legend ? LEGEND_HEIGHT : 0), PLANE_PLOT);
  const x = scaleFrom(extent(xAxis.edges), [figure.plot.left, figure.plot.right]);
  figure.drawXAxis(x, axisTicks(xAxis.role, x.range, 8), axisTitle(xAxis));
  const y = drawUprightAxis(figure, yAxis);
  const lookup = Lookup.ofPlane(PLANE_PLOT, xAxis.edges, x, yAxis.edges, y);
  const colours = shared ?? new ColourScale([values]);
  figure.root.append(figure.cellImage(lookup, values, colours));
  if (shares) figure.root.append(...stippleCells(lookup, values, colours, shares));
  figure.drawFrame();
  colours.drawBar(figure, barTop, label);
  figure.drawFootnote(legend);
  const describeCell = describe ?? ((cell) => field.valueText(values[cell] ?? NaN));
  figure.addReadout((...at) => describeCell(lookup.cellAt(...at)));
  return figure;
}

/** The layers that differ from one only in their level, by ascending level, and an axis with a cell for each. */
function levelsWith(field, layer) {
  const { layers: all, levelAxis } = field;
  const layers = indices(all.length).filter((i) => all[i].section === all[layer].section);
  layers.sort((a, b) => all[a].level - all[b].level);
  const between = layers.slice(1).map((own, i) => (all[own].level + all[layers[i]].level) / 2);
  return { layers, axis: { ...levelAxis, edges: [levelAxis.edges[0], ...between, levelAxis.edges[1]] } };
}

/** The cell with the largest sum of squares over its layers. */
function strongestCell(field, pattern) {
  const sums = new Float64Array(field.cells);
  for (const layer of field.layers.keys()) {
    field.firstStack.values(pattern, layer).forEach((value, cell) => (sums[cell] += value ** 2 || 0));
  }
  return sums.indexOf(extent(sums)[1]);
}

const SECTION_KINDS = ["Along a parallel", "Along a meridian", "Zonal mean"];

/**
 * A section of one of those kinds through a cell, as a title, an axis, the `cut` that marks it on the map, and for
 * each step along the axis the cells to average. They are taken from the pixels of a longitude-latitude view.
 */
function sectionThrough(atlas, kind, cell) {
  const view = atlas.views.find((own) => own instanceof CylindricalView);
  const lookup = atlas.lookupFor(view);
  const { width, height, cells } = lookup;
  const [own, latitude] = atlas.field.centre(cell);
  const longitude = view.x.range[0] + modulo(own - view.x.range[0], 360);
  const row = clamp(lookup.rowAt(view.y(latitude)), 0, height - 1);
  const column = clamp(lookup.columnAt(view.x(longitude)), 0, width - 1);
  const evenly = ([low, high], count) => indices(count + 1).map((i) => low + ((high - low) * i) / count);
  if (kind === 0) {
    return {
      title: `along ${latitudeText(latitude, 1)}`,
      axis: { role: "longitude", edges: evenly(view.x.range, width) },
      cut: evenly([-180, 180], 180).flatMap((degrees) => [degrees, latitude]),
      steps: indices(width).map((i) => [cells[row * width + i]]),
    };
  }
  const axis = { role: "latitude", edges: evenly(view.y.range, height) };
  const rows = indices(height).map((i) => cells.subarray((height - 1 - i) * width, (height - i) * width));
  if (kind === 2) return { title: "zonal mean", axis, steps: rows };
  return {
    title: `along ${longitudeText(longitude, 1)}`,
    axis,
    cut: evenly([-90, 90], 90).flatMap((degrees) => [modulo(own + 180, 360) - 180, degrees]),
    steps: rows.map((pixels) => [pixels[column]]),
  };
}

/** For fields without a map to cut: every station, or the row of a plane that holds a cell. */
function sectionAlongCells(field, cell) {
  if (field.kind === "stations") {
    const axis = { role: "index", name: "station index", edges: indices(field.cells + 1).map((i) => i - 0.5) };
    return { title: "all stations", axis, steps: indices(field.cells).map((i) => [i]) };
  }
  const columns = field.x.edges.length - 1;
  return {
    title: `at ${field.y.name} ${numberText(field.centre(cell)[1], 5)}`,
    axis: field.x,
    steps: indices(columns).map((i) => [cell - (cell % columns) + i]),
  };
}

/** Levels × the steps of the section. The cells of a step are averaged, but of p-values the largest is kept. */
function sectionValues(field, stack, pattern, layer, section) {
  const means = levelsWith(field, layer).layers.flatMap((own) => {
    const values = stack.values(pattern, own);
    return section.steps.map((cells) => {
      let [sum, count, largest] = [0, 0, 0];
      for (const cell of cells) {
        if (cell < 0 || Number.isNaN(values[cell])) continue;
        sum += values[cell];
        largest = Math.max(largest, values[cell]);
        count++;
      }
      return stack.coding === "p_value" && count > 0 ? largest : sum / count;
    });
  });
  return Float64Array.from(means);
}

function drawSection(labels, field, layer, section, values) {
  return drawPlane(labels, field, section.axis, levelsWith(field, layer).axis, values);
}

/** A bar for each level, with the one that is mapped picked out. */
function drawLevelShares({ name, title }, field, mode, layer) {
  const plot = { ...PLANE_PLOT, width: NARROW - 88 };
  const figure = new Figure(name, title, NARROW, plot.top + plot.height + 42, plot);
  const { layers, axis } = levelsWith(field, layer);
  const shares = layers.map((own) => 100 * field.levelShares[mode * field.layers.length + own]);
  const x = scaleFrom([0, 1.05 * extent(shares)[1] || 1], [plot.left, figure.plot.right]);
  figure.drawXAxis(x, roundTicks(x.range, 6), "share of the mode's variance in each level (%)", FAINT);
  const y = drawUprightAxis(figure, axis);
  layers.forEach((own, i) => {
    const [top, bottom] = extent([y(axis.edges[i]), y(axis.edges[i + 1])]);
    const box = { x: plot.left, y: top, width: x(shares[i]) - plot.left, height: bottom - top };
    const edge = { stroke: "#fff", "stroke-width": Math.min(1, box.height / 8) };
    figure.add("rect", { class: "share", ...box, ...edge, fill: own === layer ? INK : "#8fa3b5" });
  });
  figure.drawFrame();
  figure.addReadout((_, at) => {
    const i = cellBetween(axis.edges, y.invert(at));
    return i < 0 ? "" : `${field.layers[layers[i]].label}\n${percentText(shares[i] / 100)}`;
  });
  return figure;
}
