// The page of `eof`: the spectrum, and each mode's pattern and series.

class ModePatterns extends Patterns {
  constructor(variable, page) {
    super(variable, page, 3);
  }

  titleOf(mode) {
    return `EOF ${mode + 1} of ${this.field.name} (${percentText(this.report.facts.variance_fraction[mode])})`;
  }

  /** The pattern, and for a field with levels its section and the variance by level. */
  figures(mode) {
    const { field, layer } = this;
    const title = this.titleOf(mode);
    const figures = this.slices(mode).map(({ detail, values, draw }, i) =>
      draw(this.labels(mode, title, ["eof", "section"][i], detail), values("eof", mode)),
    );
    if (figures.length === 1 || !field.levelShares) return figures;
    return [...figures, drawLevelShares(this.labels(mode, title, "levels", "variance by level"), field, mode, layer)];
  }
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
  const bounds = spectrum.bootstrap?.intervals.map(percent) ?? [];
  const highest = 1.05 * extent([...shares.map((share, i) => share + reach(i, i - 1)), ...bounds])[1];
  const title = `Variance explained, with North's error bars${spectrum.bootstrap ? " and bootstrap intervals" : ""}`;
  const { figure, x, y } = newSpectrum("variance", title, shares.length, highest, "share of the variance");

  const size = clamp(figure.plot.width / shares.length / 3, 1.5, 4);
  const pale = cssColour(BLUES[1]);
  for (let i = 0; 2 * i < bounds.length; i++) {
    const [width, low, high] = [Math.min(0.8 * (x(2) - x(1)), 18), y(bounds[2 * i]), y(bounds[2 * i + 1])];
    figure.add("rect", { class: "interval", x: x(i + 1) - width / 2, y: high, width, height: low - high, fill: pale });
  }
  const partnerColour = cssColour(REDS[1]);
  spectrum.pair?.forEach((partner, i) => {
    if (partner <= i + 1 || partner > shares.length) return;
    const d = `M${x(i + 1)},${y(shares[i])}L${x(partner)},${y(shares[partner - 1])}`;
    const pen = { stroke: partnerColour, "stroke-width": 4 * size, "stroke-linecap": "round" };
    figure.add("path", { class: "partners", d, ...pen });
  });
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
    ...(spectrum.bootstrap ? [["95% interval", swatch(pale)]] : []),
    ...(spectrum.pair?.some(Boolean) ? [["oscillating pair", swatch(partnerColour)]] : []),
  ];
  drawLegend(figure, legend, spectrum.pair ? 108 : 100);
  figure.drawFrame();
  return figure;
}

function spectrumOverview({ facts: spectrum, drawn }) {
  const { bootstrap } = spectrum;
  const number = (key, digits) => (i) => numberText(spectrum[key][i] ?? NaN, digits);
  const bounds = (i) => bootstrap.intervals.slice(2 * i, 2 * i + 2).map((bound) => numberText(bound ?? NaN));
  const columns = [
    ["Mode", (i) => modeLink(i, drawn)],
    ["Variance", (i) => percentText(spectrum.variance_fraction[i])],
    ["Cumulative", (i) => percentText(sumOfFirst(spectrum.variance_fraction, i + 1))],
    ["Eigenvalue", number("eigenvalue", 4)],
    spectrum.unrotated_eigenvalue && ["Unrotated", number("unrotated_eigenvalue", 4)],
    bootstrap && ["95% interval", (i) => bounds(i).join("\u00a0to\u00a0")],
    ["Error", number("eigenvalue_error", 2)],
    ["Effective samples", number("effective_samples", 3)],
    ["Separated", (i) => (spectrum.separated[i] ? "yes" : "no")],
    spectrum.pair && ["Pair with", (i) => `${spectrum.pair[i] || ""}`],
    ["Residual", number("residual", 2)],
  ];
  const notes = [
    spectrum.units && spectrum.units !== "1" && `Eigenvalues are in ${spectrum.units}.`,
    "Bars are about one error long, and overlap where sampling may mix two modes, which are then not separated.",
    "The last mode is also judged against the next.",
    bootstrap &&
      `Boxes hold the central 95% of the eigenvalues of ${counted(bootstrap.resamples ?? 0, "resample")}, in blocks ` +
        `of ${counted(bootstrap.block ?? 0, "sample")}, as shares of the whole record's variance.`,
    spectrum.unrotated_eigenvalue && "The columns from Unrotated on describe the modes before rotation.",
  ];
  return { heading: "Spectrum", figure: drawSpectrum(spectrum), columns, rows: spectrum.eigenvalue.length, notes };
}

function varianceText(spectrum, mode) {
  const verdict = spectrum.unrotated_eigenvalue ? ", rotated" : spectrum.separated[mode] ? "" : ", not separated";
  return `${percentText(spectrum.variance_fraction[mode])} of the variance${verdict}`;
}

function modeSection({ facts: spectrum, series: [series] }, all, mode) {
  const [firstMap, ...others] = all.flatMap(({ panels }) => panels[mode].slots);
  return {
    heading: `Mode ${mode + 1}`,
    summary: varianceText(spectrum, mode),
    parts: [html("div", { class: "pair" }, firstMap, seriesWithPower(series, mode), ...others)],
  };
}

KINDS.eof = { Patterns: ModePatterns, overview: spectrumOverview, section: modeSection };
