// A series' power spectrum against red noise. report/series/power_spectrum.hpp defines the bands.

/** With fewer, the noise is fitted to the very bands that it would judge. */
const LEAST_BANDS = 4;

function bandsOf(curve) {
  const rows = curve.power ? unpackFloats(curve.power.bands) : [];
  return indices(rows.length / 5).map((i) => {
    const [frequency, power, noise, level, freedom] = rows.subarray(5 * i, 5 * i + 5);
    return { frequency, power, noise, level, freedom };
  });
}

/** The periods between which the bands lie, descending. Neighbours meet midway. */
function bandEdges(bands) {
  const between = bands.slice(1).map(({ frequency }, i) => (bands[i].frequency + frequency) / 2);
  return [bands[0].frequency ** 2 / between[0], ...between, 0.5].map((frequency) => 1 / frequency);
}

const hasPower = (curve) => bandsOf(curve).length >= LEAST_BANDS;

/** Frequency × power against the logarithm of the period, so that equal areas are equal variance. */
function drawPower(series, mode, { name, width = NARROW, suffix = "" }) {
  const curve = series.curves[mode];
  const bands = bandsOf(curve);
  const figure = newChart(`power${curve.number}${suffix}`, `Power of ${name}`, width, 105, LEGEND_HEIGHT);
  const { left, right, top, bottom } = figure.plot;
  const edges = bandEdges(bands);
  const range = extent(edges);
  const position = scaleFrom(range.map(Math.log), [left, right]);
  const x = Object.assign((period) => position(Math.log(period)), { range });
  const heights = (key) => bands.map((band) => band.frequency * band[key]);
  const y = scaleFrom([0, 1.08 * extent([...heights("power"), ...heights("level")])[1]], [bottom, top]);
  figure.drawXAxis(x, periodTicks(series, x), series.step ? "period" : "period (steps)", FAINT);
  figure.drawYAxis(y, roundTicks(y.range, 4, { label: numberText }), "frequency × power", FAINT);

  const xs = bands.map(({ frequency }) => x(1 / frequency));
  const steps = heights("power").map((height, i) => `V${y(height).toFixed(2)}H${x(edges[i + 1]).toFixed(2)}`);
  const outline = { fill: cssColour(BLUES[1]), stroke: BLUE, "stroke-width": 0.8 };
  figure.add("path", { class: "power", d: `M${right},${bottom}${steps.join("")}V${bottom}`, ...outline });
  const lineOf = (key, style) => filled(drawLine(figure, xs, heights(key).map(y), RED), style, []);
  lineOf("noise", { class: "red-noise", "stroke-width": 1.2 });
  lineOf("level", { class: "level", "stroke-width": 1.2, "stroke-dasharray": "4 3" });
  bands.forEach(({ frequency, power, level }, i) => {
    if (power > level) figure.add("circle", { class: "peak", cx: xs[i], cy: y(frequency * power), r: 2.6, fill: INK });
  });
  const memory = correlationText(curve.power.autocorrelation);
  figure.drawFootnote(`Red: AR(1) noise with r = ${memory}. Dashed: its 95% level. Dots: bands above that.`);
  figure.drawFrame();
  figure.addReadout((at) => {
    const i = Math.max(0, edges.slice(0, -1).findLastIndex((edge) => x(edge) >= at));
    const { power, noise, level, freedom } = bands[i];
    return [
      `about ${durationText(series, edges[i + 1])} to ${durationText(series, edges[i])}`,
      `${numberText(power / noise, 2)} times red noise`,
      `${power > level ? "above" : "below"} its 95% level, with ${numberText(freedom, 2)} degrees of freedom`,
    ].join("\n");
  });
  return figure;
}

/** A series over its spectrum, if it has one. Together they are about as high as a map of the globe. */
function seriesWithPower(series, mode, { name = `PC ${series.curves[mode].number}`, width, overlay } = {}) {
  if (!hasPower(series.curves[mode])) return drawSeries(series, mode, { name, width, overlay, height: 298 }).node;
  const curve = drawSeries(series, mode, { name, width, overlay, height: 130 });
  return html("div", {}, curve.node, drawPower(series, mode, { name, width }).node);
}

/** How to read the spectra, or why there are none. `bias` names what the method itself does to a spectrum. */
function powerNote(report, bias) {
  const [{ isEven, curves }] = report.series;
  if (!isEven) return "The series have no power spectra, since their steps are not evenly spaced.";
  if (!curves.some(hasPower)) return "The series have no power spectra, since their unbroken runs are too short.";
  const cause = bias ?? (settingOf(report, "filter") && "The data were filtered");
  return (
    "In a power spectrum, red noise has about 1 band in 20 above its 95% level." +
    (cause ? ` ${cause}, so here even noise can give a peak above that level, which is then no proof of a signal.` : "")
  );
}
