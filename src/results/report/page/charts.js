// What spectra share, the series, and patterns along a single axis.

const BLUE = cssColour(BLUES[3]);
const RED = cssColour(REDS[3]);

/** `spare` is room beneath the axis. */
function newChart(name, title, width, plotHeight, spare = 0) {
  const plot = { left: 62, top: 28, width: width - 84, height: plotHeight };
  return new Figure(name, title, width, plotHeight + 70 + spare, plot);
}

/** Draws an axis that is centred on zero and holds all values, and returns its scale. */
function drawSignedAxis(figure, values, title) {
  const [low, high] = extent(values);
  const limit = 1.05 * Math.max(-low, high, 0) || 1;
  const y = scaleFrom([-limit, limit], [figure.plot.bottom, figure.plot.top]);
  figure.drawYAxis(y, roundTicks(y.range, 8, { label: numberText }), title, FAINT);
  figure.add("path", { d: `M${figure.plot.left},${y(0)}H${figure.plot.right}`, stroke: INK, "stroke-width": 0.6 });
  return y;
}

/** A line that breaks at NaN, and wherever `isJoined(i)` denies that point i follows the one before. */
function drawLine(figure, xs, ys, colour, isJoined = () => true) {
  const steps = Array.from(ys, (y, i) => {
    if (Number.isNaN(y)) return "";
    const point = `${xs[i].toFixed(2)},${y.toFixed(2)}`;
    return i > 0 && !Number.isNaN(ys[i - 1]) && isJoined(i) ? `L${point}` : `M${point}h0`;
  });
  const width = xs.length > 1.4 * figure.plot.width ? 0.6 : 1.4;
  const pen = { stroke: colour, "stroke-width": width, "stroke-linecap": "round", "stroke-linejoin": "round" };
  return figure.add("path", { class: "line", d: steps.join(""), fill: "none", ...pen });
}

function nearestOf(positions, position) {
  const distances = positions.map((own) => Math.abs(own - position));
  return distances.indexOf(extent(distances)[0]);
}

/** A chart of percentages from 0 to `highest`, against the numbers of so many modes. */
function newSpectrum(name, title, modes, highest, label) {
  const figure = newChart(name, title, NARROW, 240);
  const { left, right, top, bottom } = figure.plot;
  const x = scaleFrom([0.4, modes + 0.6], [left, right]);
  const y = scaleFrom([0, highest || 1], [bottom, top]);
  figure.drawXAxis(x, roundTicks(x.range, 13, { leastStep: 1 }), "mode");
  figure.drawYAxis(y, roundTicks(y.range, 6), `${label} (%)`, FAINT);
  return { figure, x, y };
}

const swatch = (fill, stroke = "none") => (x, y) =>
  svg("rect", { x: x - 5, y: y - 5, width: 10, height: 10, fill, stroke });

/** In the upper right corner of the plot. Each entry is a text, and a function that makes its mark at a place. */
function drawLegend(figure, entries, width = 100) {
  const { right, top } = figure.plot;
  entries.forEach(([text, mark], i) => {
    const [x, y] = [right - width, top + 14 + 16 * i];
    figure.root.append(mark(x, y), textAt(x + 10, y + 4, text, "start"));
  });
}

/** The two sides of each bar. Wide bars stand apart, and thin ones overlap, since they would look pale. */
function barSpans(xs, usualPitch) {
  return xs.map((x, i) => {
    const pitch = Math.min(usualPitch, ...[xs[i - 1], xs[i + 1]].map((next) => Math.abs(next - x) || Infinity));
    const width = pitch > 5 ? 0.8 * pitch : Math.max(1.05 * pitch, 0.7);
    return [x - width / 2, x + width / 2].map((side) => side.toFixed(2));
  });
}

/** What each point of a curve pools, such as "3 members", or nothing. */
function pooledText({ members, run }) {
  const parts = [members > 1 && counted(members, "member"), run > 1 && `every ${counted(run, "time")}`];
  return parts.filter(Boolean).join(" and ");
}

/** Returns its scale, and the usual step between the points of a curve. */
function drawTimeAxis(figure, series) {
  const { positions } = series;
  const gaps = Float64Array.from(positions.slice(1), (position, i) => Math.abs(position - positions[i])).sort();
  const step = gaps[gaps.length >> 1] || 1;
  const [first, last] = extent(positions);
  const x = scaleFrom([first - 0.6 * step, last + 0.6 * step], [figure.plot.left, figure.plot.right]);
  const ticks = series.ticks ?? roundTicks(x.range, 6, { leastStep: positions.every(Number.isInteger) ? 1 : 0 });
  const calendar = /^(standard|proleptic_gregorian)$/.test(series.calendar) ? "" : `${series.calendar} calendar`;
  figure.drawXAxis(x, ticks, series.calendar ? calendar : withUnits(series.axis, series.units), FAINT);
  return { x, step };
}

/**
 * Bars by sign, or for an ensemble or merged times the mean within its range. Holes in time stay empty. `overlay` names
 * the curve's second line. An "envelope" is drawn on both sides, and is the largest of what a point pools.
 */
function drawSeries(series, mode, { name, width = NARROW, height, overlay }) {
  const { positions, labels, curves } = series;
  const curve = curves[mode];
  const [means, lows, highs] = [curve.means, curve.lows, curve.highs].map((text) => text && unpackFloats(text));
  const title = lows ? `${name}: mean and range of ${pooledText(series)}` : name;
  const figure = newChart(`pc${curve.number}`, title, width, height, overlay ? LEGEND_HEIGHT : 0);
  const isEnvelope = overlay === "envelope";
  const second = overlay && unpackFloats((isEnvelope && curve.overlay.highs) || curve.overlay.means);
  const { x, step } = drawTimeAxis(figure, series);
  const ends = [means, lows, highs, second].filter(Boolean).flatMap(extent).filter(Number.isFinite);
  const y = drawSignedAxis(figure, ends, "standard deviations");

  const xs = positions.map(x);
  const spans = barSpans(xs, x(positions[0] + step) - xs[0]);
  const drawBars = (name, fill, from, to) => {
    const bars = spans.map(([left, right], i) => {
      const [base, end] = [y(from(i)), y(to(i))];
      return base > end ? `M${left},${base.toFixed(2)}V${end.toFixed(2)}H${right}V${base.toFixed(2)}Z` : "";
    });
    figure.add("path", { class: name, d: bars.join(""), fill });
  };
  const isJoined = (i) => positions[i] - positions[i - 1] < 1.5 * step;
  if (lows) {
    drawBars("range", cssColour(BLUES[1]), (i) => lows[i], (i) => highs[i]);
    drawLine(figure, xs, means.map(y), cssColour(BLUES[4]), isJoined);
  } else {
    drawBars("positive", RED, () => 0, (i) => means[i]);
    drawBars("negative", BLUE, (i) => means[i], () => 0);
  }
  for (const sign of isEnvelope ? [1, -1] : overlay ? [1] : []) {
    const line = drawLine(figure, xs, second.map((value) => y(sign * value)), "#000", isJoined);
    filled(line, { class: "overlay", "stroke-width": isEnvelope ? 0.7 : 1.8 }, []);
  }
  figure.drawFootnote(overlay && `Black: ${overlay}`);
  figure.drawFrame();
  figure.addReadout((at) => {
    const i = nearestOf(xs, at);
    return `${labels[i]}\n${numberText(means[i])}${overlay ? `\n${overlay} ${numberText(second[i])}` : ""}`;
  });
  return figure;
}

/** A pattern that has only one axis. */
function drawProfile({ name, title, quantity, colours, shares, legend, describe }, field, values) {
  const figure = newChart(name, title, WIDE, 240, legend ? LEGEND_HEIGHT : 0);
  const x = scaleFrom(extent(field.x.edges), [figure.plot.left, figure.plot.right]);
  figure.drawXAxis(x, axisTicks(field.x.role, x.range, 8), axisTitle(field.x), FAINT);
  const label = quantity ?? withUnits(field.name, field.units);
  const y = drawSignedAxis(figure, colours ? [colours.largest] : values, label);
  const xs = indices(field.cells).map((cell) => x(field.centre(cell)[0]));
  const isPhase = colours instanceof PhaseScale;
  drawLine(figure, xs, values.map(y), BLUE, (i) => !isPhase || Math.abs(values[i] - values[i - 1]) < 180);
  values.forEach((value, i) => {
    if (values.length > 100 || Number.isNaN(value)) return;
    figure.add("circle", { cx: xs[i], cy: y(value), r: 2.5, fill: shares ? "#fff" : BLUE, stroke: BLUE });
  });
  if (shares) {
    const places = xs.map((at, cell) => [at, y(values[cell])]).filter((_, cell) => isMarked(shares, cell));
    figure.root.append(dotsAt(places, INK, values.length > 100 ? 2.5 : 6));
  }
  figure.drawFootnote(legend);
  figure.drawFrame();
  figure.addReadout((at) => describe?.(nearestOf(xs, at)) ?? field.valueText(values[nearestOf(xs, at)]));
  return figure;
}
