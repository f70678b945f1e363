// The spectrum, the series, and patterns along a single axis.

const BLUE = cssColour(BLUES[3]);
const RED = cssColour(REDS[3]);

function newChart(name, title, width, plotHeight) {
  return new Figure(name, title, width, plotHeight + 70, { left: 62, top: 28, width: width - 84, height: plotHeight });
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
  const width = xs.length > 600 ? 0.6 : 1.4;
  const pen = { stroke: colour, "stroke-width": width, "stroke-linecap": "round", "stroke-linejoin": "round" };
  figure.add("path", { class: "line", d: steps.join(""), fill: "none", ...pen });
}

function nearestOf(positions, position) {
  const distances = positions.map((own) => Math.abs(own - position));
  return distances.indexOf(extent(distances)[0]);
}

/**
 * North's rule is for the modes before any rotation, so those are drawn, with the rotated ones beside them. A bar
 * reaches towards each neighbour by half the larger error of the two, so bars overlap just where the rule fails.
 */
function drawSpectrum(spectrum) {
  const percent = (value) => (100 * value) / spectrum.total_variance;
  const isRotated = Boolean(spectrum.unrotated_eigenvalue);
  const shares = (spectrum.unrotated_eigenvalue ?? spectrum.eigenvalue).map(percent);
  const errors = spectrum.eigenvalue_error.map(percent);
  const reach = (i, neighbour) => Math.max(errors[i], errors[neighbour] ?? 0) / 2;
  const figure = newChart("variance", "Variance explained, with North's error bars", NARROW, 240);
  const { left, right, top, bottom, width } = figure.plot;
  const x = scaleFrom([0.4, shares.length + 0.6], [left, right]);
  const y = scaleFrom([0, 1.05 * extent(shares.map((share, i) => share + reach(i, i - 1)))[1] || 1], [bottom, top]);
  figure.drawXAxis(x, roundTicks(x.range, 13, { leastStep: 1 }), "mode");
  figure.drawYAxis(y, roundTicks(y.range, 6), "share of the variance (%)", FAINT);

  const size = clamp(width / shares.length / 3, 1.5, 4);
  const dotAt = (cx, cy, fill) => svg("circle", { cx, cy, r: size, fill, stroke: BLUE, "stroke-width": size / 3 });
  const crossAt = (cx, cy) =>
    svg("path", { d: `M${cx - 3},${cy - 3}l6,6m0,-6l-6,6`, stroke: RED, "stroke-width": 1.4 });
  shares.forEach((share, i) => {
    const [at, high, low] = [x(i + 1), y(share + reach(i, i - 1)), y(Math.max(0, share - reach(i, i + 1)))];
    const d = `M${at},${high}V${low}M${at - size},${high}h${2 * size}M${at - size},${low}h${2 * size}`;
    figure.add("path", { class: "error-bar", d, stroke: BLUE });
    figure.root.append(dotAt(at, y(share), spectrum.separated[i] ? BLUE : "#fff"));
    if (isRotated) figure.root.append(crossAt(at + 2 * size, y(percent(spectrum.eigenvalue[i]))));
  });
  const legend = [
    ["separated", (...at) => dotAt(...at, BLUE)],
    ["not separated", (...at) => dotAt(...at, "#fff")],
    ...(isRotated ? [["after rotation", crossAt]] : []),
  ];
  legend.forEach(([text, mark], i) => {
    figure.root.append(mark(right - 100, top + 14 + 16 * i), textAt(right - 90, top + 18 + 16 * i, text, "start"));
  });
  figure.drawFrame();
  return figure;
}

/** The two sides of each bar. Wide bars stand apart, and thin ones overlap, since they would look pale. */
function barSpans(xs, usualPitch) {
  return xs.map((x, i) => {
    const pitch = Math.min(usualPitch, ...[xs[i - 1], xs[i + 1]].map((next) => Math.abs(next - x) || Infinity));
    const width = pitch > 5 ? 0.8 * pitch : Math.max(1.05 * pitch, 0.7);
    return [x - width / 2, x + width / 2].map((side) => side.toFixed(2));
  });
}

/** Bars by sign, or for an ensemble or merged times the mean within its range. Holes in time stay empty. */
function drawSeries(series, mode, width = NARROW) {
  const { positions, labels, members, run, curves } = series;
  const curve = curves[mode];
  const [means, lows, highs] = [curve.means, curve.lows, curve.highs].map((text) => text && unpackFloats(text));
  const pooled = [members > 1 && counted(members, "member"), run > 1 && `every ${counted(run, "time")}`];
  const title = `PC ${mode + 1}${lows ? `: mean and range of ${pooled.filter(Boolean).join(" and ")}` : ""}`;
  const figure = newChart(`pc${mode + 1}`, title, width, 298); // As high as a map of the globe.

  const gaps = Float64Array.from(positions.slice(1), (position, i) => Math.abs(position - positions[i])).sort();
  const step = gaps[gaps.length >> 1] || 1;
  const [first, last] = extent(positions);
  const x = scaleFrom([first - 0.6 * step, last + 0.6 * step], [figure.plot.left, figure.plot.right]);
  const ticks = series.ticks ?? roundTicks(x.range, 6, { leastStep: positions.every(Number.isInteger) ? 1 : 0 });
  const calendar = /^(standard|proleptic_gregorian)$/.test(series.calendar) ? "" : `${series.calendar} calendar`;
  figure.drawXAxis(x, ticks, series.calendar ? calendar : withUnits(series.axis, series.units), FAINT);
  const y = drawSignedAxis(figure, lows ? [...lows, ...highs] : means, "standard deviations");

  const xs = positions.map(x);
  const spans = barSpans(xs, x(first + step) - x(first));
  const drawBars = (name, fill, from, to) => {
    const bars = spans.map(([left, right], i) => {
      const [base, end] = [y(from(i)), y(to(i))];
      return base > end ? `M${left},${base.toFixed(2)}V${end.toFixed(2)}H${right}V${base.toFixed(2)}Z` : "";
    });
    figure.add("path", { class: name, d: bars.join(""), fill });
  };
  if (lows) {
    drawBars("range", cssColour(BLUES[1]), (i) => lows[i], (i) => highs[i]);
    drawLine(figure, xs, means.map(y), cssColour(BLUES[4]), (i) => positions[i] - positions[i - 1] < 1.5 * step);
  } else {
    drawBars("positive", RED, () => 0, (i) => means[i]);
    drawBars("negative", BLUE, (i) => means[i], () => 0);
  }
  figure.drawFrame();
  figure.addReadout((at) => {
    const i = nearestOf(xs, at);
    return `${labels[i]}\n${numberText(means[i])}`;
  });
  return figure;
}

/** A pattern that has only one axis. */
function drawProfile({ name, title, range }, field, values) {
  const figure = newChart(name, title, WIDE, 240);
  const x = scaleFrom(extent(field.x.edges), [figure.plot.left, figure.plot.right]);
  figure.drawXAxis(x, axisTicks(field.x.role, x.range, 8), axisTitle(field.x), FAINT);
  const y = drawSignedAxis(figure, range ?? values, withUnits(field.name, field.units));
  const xs = indices(field.cells).map((cell) => x(field.centre(cell)[0]));
  drawLine(figure, xs, values.map(y), BLUE);
  values.forEach((value, i) => {
    if (values.length > 100 || Number.isNaN(value)) return;
    figure.add("circle", { cx: xs[i], cy: y(value), r: 2.5, fill: BLUE });
  });
  figure.drawFrame();
  figure.addReadout((at) => field.valueText(values[nearestOf(xs, at)]));
  return figure;
}
