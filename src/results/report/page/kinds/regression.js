// The page of `regress`: the field on each series at each lag, stippled where that is significant.

const QUANTITIES = ["slope", "correlation"];
const LINE_COLOURS = [BLUE, RED, "#e69f00", "#009e73", "#8e5ea2", "#56b4e9", "#8c613c", "#e377c2", "#555", "#990"];

const rateText = ({ alpha }) => `a false discovery rate of ${numberText(100 * alpha)}%`;

class RegressionPatterns extends Patterns {
  constructor(variable, page) {
    super(variable, page, 2);
    this.lags = lagsOf(page.report);
    Object.assign(this, { quantity: 0, frame: nearestOf(this.lags, 0) });
  }

  choosers() {
    const texts = this.lags.map((lag) => this.report.frames && lagText(this.report, lag));
    return [
      ...(texts.length > 1 ? [slider("Lag", texts, this.frame, (frame) => this.choose("frame", frame))] : []),
      this.menu("Colours", "quantity", QUANTITIES),
      ...super.choosers(),
    ];
  }

  /** One scale for all the lags of a series, so that they can be compared. */
  coloursOf(mode, slice, sliceNumber) {
    const { lags, quantity } = this;
    const maps = () => lags.map((_, frame) => slice.values(QUANTITIES[quantity], mode * lags.length + frame));
    return this.sharedColours(mode, sliceNumber, quantity, maps);
  }

  /** What the pointer shows of a cell. The values are unpacked when it first comes. */
  describer(slice, pattern, shares) {
    let all;
    return (cell) => {
      all ??= ["slope", "correlation", "p", "samples"].map((key) => slice.values(key, pattern));
      const [slope, r, p, samples] = all.map((values) => values[cell] ?? NaN);
      if (Number.isNaN(slope)) return "missing";
      if (Number.isNaN(r)) return "slope 0\nconstant, and not tested";
      const part = `significant at ${clamp(Math.round(100 * shares[cell]), 1, 99)}% of its points`;
      return [
        `slope ${this.field.valueText(slope)}`.trim(),
        `r = ${correlationText(r)}`,
        `p ${slice.isMerged || p < 1.001 * LEAST_P_VALUE ? "≤" : "="} ${pText(p)}`,
        `N = ${numberText(samples, 2)}`,
        shares[cell] === 1 ? "significant" : shares[cell] > 0 ? part : "not significant",
      ].join("\n");
    };
  }

  figures(mode) {
    const { field, report, lags, frame } = this;
    const [quantity, lag, pattern] = [QUANTITIES[this.quantity], lags[frame], mode * lags.length + frame];
    const series = shortened(report.facts.names[mode], 32);
    const order = lag === 0 ? "" : ` (${lag > 0 ? "the series" : field.name} leads)`;
    const title = `${field.name} on ${series}${report.frames ? `, lag ${lagText(report, lag)}${order}` : ""}`;
    const share = `${shareText(report.facts.significant_fraction[pattern])} of the points tested`;
    return this.slices(mode, pattern).map((slice, i) => {
      const labels = this.labels(mode, title, quantity + (i > 0 ? "-section" : ""), slice.detail, series);
      if (report.frames) labels.name += `_lag${lag}`;
      if (quantity === "correlation") Object.assign(labels, { quantity, label: `correlation with ${series}` });
      const shares = slice.values("significant", pattern);
      const what = slice.isMerged ? "every point merged here is significant" : "significant";
      const marks = field.kind === "stations" && i === 0 ? "Large, with a dot" : "Dots";
      Object.assign(labels, {
        colours: this.coloursOf(mode, slice, i),
        shares,
        legend: `${marks}: ${what} at ${rateText(report.facts)} (${share})`,
        describe: this.describer(slice, pattern, shares),
      });
      return slice.draw(labels, slice.values(quantity, pattern));
    });
  }
}

/** For each lag, the percentage of the points that are significant for one series. */
function significantShares(report, mode) {
  const count = lagsOf(report).length;
  return report.facts.significant_fraction.slice(mode * count, (mode + 1) * count).map((share) => 100 * share);
}

/** A line for each of the first series, against the lag. */
function drawSharesByLag(report) {
  const [length, unit] = stepOf(report);
  const lags = lagsOf(report).map((lag) => lag * length);
  const lines = indices(Math.min(report.drawn, LINE_COLOURS.length)).map((mode) => significantShares(report, mode));
  const legendHeight = 6 + 16 * Math.ceil(lines.length / 3);
  const figure = newChart("significance", "Significant points by lag", NARROW, 240, legendHeight);
  const { left, right, top, bottom, width } = figure.plot;
  const x = scaleFrom(extent(lags), [left, right]);
  const y = scaleFrom([0, 1.05 * extent(lines.flat())[1] || 1], [bottom, top]);
  const ticks = roundTicks(x.range, 9, { leastStep: length, label: signedText });
  figure.drawXAxis(x, ticks, `lag in ${unit}s (positive: the series leads)`, FAINT);
  figure.drawYAxis(y, roundTicks(y.range, 6), "significant points (%)", FAINT);
  const names = lines.map((_, mode) => shortened(report.facts.names[mode], 18));
  lines.forEach((shares, mode) => {
    drawLine(figure, lags.map(x), shares.map(y), LINE_COLOURS[mode]);
    const at = [left + 5 + ((mode % 3) * width) / 3, bottom + 53 + 16 * Math.floor(mode / 3)];
    figure.root.append(swatch(LINE_COLOURS[mode])(...at), textAt(at[0] + 10, at[1] + 4, names[mode], "start"));
  });
  figure.drawFrame();
  figure.addReadout((at) => {
    const frame = nearestOf(lags.map(x), at);
    const shares = lines.map((own, mode) => `${names[mode]}: ${percentText(own[frame] / 100)}`);
    return [`lag ${lagText(report, lagsOf(report)[frame])}`, ...shares].join("\n");
  });
  return figure;
}

/** A bar for each series. */
function drawSharesBySeries(report) {
  const shares = indices(report.drawn).map((mode) => significantShares(report, mode)[0]);
  const plot = { left: 140, top: 28, width: NARROW - 162, height: 22 * shares.length + 8 };
  const figure = new Figure("significance", "Significant points", NARROW, plot.height + 70, plot);
  const x = scaleFrom([0, 100], [plot.left, figure.plot.right]);
  figure.drawXAxis(x, roundTicks(x.range, 6), "significant points (%)", FAINT);
  const y = (mode) => plot.top + 15 + 22 * mode;
  figure.drawYAxis(y, shares.map((_, mode) => ({ value: mode, label: shortened(report.facts.names[mode], 18) })));
  shares.forEach((share, mode) => {
    const box = { x: x(0), y: y(mode) - 7, width: x(share) - x(0), height: 14 };
    figure.add("rect", { class: "share", ...box, fill: BLUE });
  });
  figure.drawFrame();
  return figure;
}

/** Of the lags on the page, the one at which a series has the most significant points. Ties go towards lag 0. */
function strongestLag(report, mode) {
  const [lags, shares] = [lagsOf(report), significantShares(report, mode)];
  const [frame] = indices(lags.length).sort((a, b) => shares[b] - shares[a] || Math.abs(lags[a]) - Math.abs(lags[b]));
  return { lag: lags[frame], pattern: mode * lags.length + frame };
}

function regressionOverview(report) {
  const { facts, drawn } = report;
  const hasLags = lagsOf(report).length > 1;
  const strongest = indices(drawn).map((mode) => strongestLag(report, mode));
  const fact = (key, mode) => facts[key][strongest[mode].pattern];
  const columns = [
    ["Series", (i) => modeLink(i, drawn, shortened(facts.names[i], 40))],
    report.frames && ["Lag", (i) => lagText(report, strongest[i].lag)],
    ["Samples", (i) => numberText(fact("samples", i) ?? NaN, 9)],
    ["Significant points", (i) => shareText(fact("significant_fraction", i))],
    ["Largest significant p", (i) => (fact("significant_fraction", i) ? pText(fact("p_threshold", i)) : "none")],
  ];
  const notes = [
    hasLags && "Each row is for the lag on this page with the most significant points.",
    `Each map is held to ${rateText(facts)} on its own.`,
    "The tests are two-sided, with N effective samples, which allow for the memory of the series and the point.",
    "Points are counted, and not weighted by area.",
  ];
  const figure = (hasLags ? drawSharesByLag : drawSharesBySeries)(report);
  return { heading: "Significance", figure, columns, rows: drawn, notes };
}

function regressionSection(report, [{ panels }], mode) {
  const { facts, series: [series] } = report;
  const { lag, pattern } = strongestLag(report, mode);
  const share = `${shareText(facts.significant_fraction[pattern])} of the points`;
  const isPeak = lagsOf(report).length > 1 && facts.significant_fraction[pattern] > 0;
  const [map, section] = panels[mode].slots;
  const curve = seriesWithPower(series, mode, { name: shortened(facts.names[mode], 32) });
  return {
    heading: facts.names[mode],
    summary: isPeak ? `significant at up to ${share}, at lag ${lagText(report, lag)}` : `significant at ${share}`,
    parts: [html("div", { class: "pair" }, map, curve, section)],
  };
}

KINDS.regression = {
  Patterns: RegressionPatterns,
  overview: regressionOverview,
  section: regressionSection,
  counted: (count) => `${count} series`,
};
