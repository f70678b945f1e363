// The page of a projection: other data's own patterns beside the saved ones.

const COMPARED_STACKS = ["saved", "eof", "difference"];

/** That of a complex series in one step. It is 0 for a real one, which may also flip its sign. */
function projectedTurn({ series: [series] }, mode) {
  const { turn = 0 } = series.curves[mode];
  return Math.abs(turn) === Math.PI ? 0 : turn;
}

class ComparedPatterns extends PlayedPatterns {
  constructor(variable, page) {
    super(variable, page, 6);
    this.own = page.report.facts.variables[page.report.variables.indexOf(variable)];
  }

  /** A stack's values in a frame of the cycle or the lags, and `all()` the maps that its colours must hold. */
  framed(slice, key, mode, frame) {
    if (!this.field.stacks[key]) {
      const parts = complexValues(slice, key, mode);
      return { values: valuesInCycle(parts, projectedTurn(this.report, mode), frame), all: () => [parts.amplitudes] };
    }
    const lags = lagsOf(this.report).length;
    const atLag = (lag) => slice.values(key, mode * lags + lag);
    return { values: atLag(frame), all: () => indices(lags).map(atLag) };
  }

  frameText(mode, frame) {
    const { report } = this;
    if (report.frames) return `lag ${lagText(report, lagsOf(report)[frame])}`;
    return projectedTurn(report, mode) !== 0 && `${frameDegrees(frame)}° into the cycle`;
  }

  /** The saved pattern, the new one and their difference on one scale, and then the same for any sections. */
  movingFigures(mode, frame) {
    const { field, own } = this;
    const { side, saved_variance_fraction: savedFractions, variance_fraction: fractions } = this.report.facts;
    const series = side ? `${side} series ${mode + 1}` : `PC ${mode + 1}`;
    const pattern = side ? `${side} pattern` : this.report.facts.has_adjoints ? "pattern" : "EOF";
    const titles = [
      `Saved: ${pattern} ${mode + 1} of ${field.name} (${shareText(savedFractions[mode])})`,
      `New: ${own.name} on ${series} (${shareText(fractions[mode])})`,
      `New − saved (pattern correlation ${correlationText(own.correlations[mode])})`,
    ];
    const kinds = [
      ["saved", "eof", "difference"],
      ["saved-section", "section", "difference-section"],
    ];
    return this.slices(mode, mode * lagsOf(this.report).length).flatMap((slice, row) => {
      const stacks = COMPARED_STACKS.map((key) => this.framed(slice, key, mode, frame));
      // A line has no colour for what lies beyond its scale.
      const maps = () => (field.kind === "line" ? stacks : stacks.slice(0, 2)).flatMap(({ all }) => all());
      const colours = this.sharedColours(mode, row, "eof", maps);
      const detail = [this.frameText(mode, frame), slice.detail].filter(Boolean).join(", ");
      return kinds[row].map((kind, i) =>
        slice.draw({ ...this.labels(mode, titles[i], kind, detail, series), colours }, stacks[i].values),
      );
    });
  }
}

/** Each saved figure starts a row, so that the new one stands beside it. */
function comparedSection(report, all, mode) {
  const { facts: comparison, series: [series] } = report;
  const turn = projectedTurn(report, mode);
  const player = turn === 0 ? lagPlayer(report, all, mode) : [cyclePlayer(series, all, mode, turn)];
  const summary = [
    `pattern correlation ${correlationText(comparison.pattern_correlation[mode])}`,
    `${shareText(comparison.saved_variance_fraction[mode])} of the saved variance`,
    `${shareText(comparison.variance_fraction[mode])} of the new`,
  ];
  const rows = all.flatMap(({ panels }) => [panels[mode].slots.slice(0, 3), panels[mode].slots.slice(3)]);
  const name = comparison.side ? `Projected ${comparison.side} series ${mode + 1}` : all[0].seriesName(mode);
  rows[0].push(seriesWithPower(series, mode, { ...realPartOf(name, turn), width: WIDE }));
  return {
    heading: `Mode ${mode + 1}`,
    summary: summary.join(" · "),
    parts: [...player, ...rows.map((figures) => html("div", { class: "compared" }, ...figures))],
  };
}

function drawBothShares(comparison) {
  const sides = [
    ["saved", "#8fa3b5", comparison.saved_variance_fraction.map((fraction) => 100 * fraction)],
    ["new", BLUE, comparison.variance_fraction.map((fraction) => 100 * fraction)],
  ];
  const highest = 1.2 * extent(sides.flatMap(([, , shares]) => shares))[1];
  const modes = comparison.variance_fraction.length;
  const { figure, x, y } = newSpectrum("variance", "Variance explained", modes, highest, "share of the variance");
  const width = Math.min(0.36 * (x(2) - x(1)), 40);
  sides.forEach(([name, fill, shares], side) => {
    shares.forEach((share, i) => {
      const box = { x: x(i + 1) + (side - 1) * width, y: y(share), width, height: y(0) - y(share) };
      figure.add("rect", { class: name, ...box, fill });
    });
  });
  drawLegend(figure, sides.map(([name, fill]) => [name, swatch(fill)]), 65);
  figure.drawFrame();
  return figure;
}

function comparisonOverview({ facts: comparison, drawn }) {
  const each = comparison.variables.length > 1 ? comparison.variables : [];
  const columns = [
    ["Mode", (i) => modeLink(i, drawn)],
    ["Pattern correlation", (i) => correlationText(comparison.pattern_correlation[i])],
    ...each.map(({ name, correlations }) => [`Of ${name}`, (i) => correlationText(correlations[i])]),
    ["Saved variance", (i) => shareText(comparison.saved_variance_fraction[i])],
    ["New variance", (i) => shareText(comparison.variance_fraction[i])],
  ];
  const notes = [
    comparison.side
      ? `A series is the new data times the saved weights of the ${comparison.side} series, in its standard deviations.`
      : comparison.has_adjoints
        ? "A series is the new data times the saved adjoint pattern, in standard deviations of the saved series."
        : "A series is the fit of a saved pattern to the new data, in standard deviations of the saved series.",
    "A new pattern is the regression of that data on its series, for one standard deviation of its own.",
    "The correlation is weighted and centred, over the points that both patterns have.",
  ];
  const rows = comparison.pattern_correlation.length;
  return { heading: "Comparison", figure: drawBothShares(comparison), columns, rows, notes };
}

KINDS.projection = { Patterns: ComparedPatterns, overview: comparisonOverview, section: comparedSection };
