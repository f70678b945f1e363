// The page of a projection: other data's own patterns beside the saved ones.

class ComparedPatterns extends Patterns {
  constructor(variable, page) {
    super(variable, page, 6);
    this.own = page.report.facts.variables[page.report.variables.indexOf(variable)];
  }

  /** The saved pattern, the new one and their difference on one scale, and then the same for any sections. */
  figures(mode) {
    const { field, own } = this;
    const { side, saved_variance_fraction: savedFractions, variance_fraction: fractions } = this.report.facts;
    const series = side ? `${side} series ${mode + 1}` : `PC ${mode + 1}`;
    const titles = [
      `Saved: ${side ? `${side} pattern` : "EOF"} ${mode + 1} of ${field.name} (${shareText(savedFractions[mode])})`,
      `New: ${own.name} on ${series} (${shareText(fractions[mode])})`,
      `New − saved (pattern correlation ${correlationText(own.correlations[mode])})`,
    ];
    const kinds = [
      ["saved", "eof", "difference"],
      ["saved-section", "section", "difference-section"],
    ];
    return this.slices(mode).flatMap((slice, row) => {
      const values = ["saved", "eof", "difference"].map((key) => slice.values(key, mode));
      // A line has no colour for what lies beyond its scale.
      const colours = new ColourScale(field.kind === "line" ? values : values.slice(0, 2));
      return kinds[row].map((kind, i) =>
        slice.draw({ ...this.labels(mode, titles[i], kind, slice.detail, series), colours }, values[i]),
      );
    });
  }
}

/** Each saved figure starts a row, so that the new one stands beside it. */
function comparedSection({ facts: comparison, series: [series] }, all, mode) {
  const summary = [
    `pattern correlation ${correlationText(comparison.pattern_correlation[mode])}`,
    `${shareText(comparison.saved_variance_fraction[mode])} of the saved variance`,
    `${shareText(comparison.variance_fraction[mode])} of the new`,
  ];
  const rows = all.flatMap(({ panels }) => [panels[mode].slots.slice(0, 3), panels[mode].slots.slice(3)]);
  const name = comparison.side ? `Projected ${comparison.side} series ${mode + 1}` : undefined;
  rows[0].push(drawSeries(series, mode, WIDE, name).node);
  return {
    heading: `Mode ${mode + 1}`,
    summary: summary.join(" · "),
    parts: rows.map((figures) => html("div", { class: "compared" }, ...figures)),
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
      : "A series is the fit of a saved pattern to the new data, in standard deviations of the saved series.",
    "A new pattern is the regression of that data on its series, for one standard deviation of its own.",
    "The correlation is weighted and centred, over the points that both patterns have.",
  ];
  const rows = comparison.pattern_correlation.length;
  return { heading: "Comparison", figure: drawBothShares(comparison), columns, rows, notes };
}

KINDS.projection = { Patterns: ComparedPatterns, overview: comparisonOverview, section: comparedSection };
