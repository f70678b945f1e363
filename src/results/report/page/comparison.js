// The page of a projection: other data's own patterns beside the saved ones.

const correlationText = (value) => (value === null ? "none" : value.toFixed(2).replace("-", "−"));
const shareText = (fraction) => (fraction === null ? "unknown" : percentText(fraction));

function joinedValues(first, second) {
  const all = new Float64Array(first.length + second.length);
  all.set(first);
  all.set(second, first.length);
  return all;
}

/** The saved patterns give the geography, since they have every point that the new ones have. */
class ComparedPatterns extends Patterns {
  constructor(variable, suffix, comparison, position, coastlines, queue) {
    const fieldOf = (patterns) => new Field({ ...variable, patterns });
    super(fieldOf(variable.saved), suffix, comparison.saved_variance_fraction, coastlines, queue);
    this.sides = [this.field, fieldOf(variable.patterns), fieldOf(variable.differences)];
    this.own = { ...comparison.variables[position], fractions: comparison.variance_fraction };
  }

  get mostFigures() {
    return 6;
  }

  /** The saved pattern, the new one and their difference on one scale, and then the same for any sections. */
  figures(mode) {
    const { field, layer, own, sides } = this;
    const section = this.sectionOf(mode);
    const titles = [
      `Saved: EOF ${mode + 1} of ${field.name} (${shareText(this.fractions[mode])})`,
      `New: ${own.name} on PC ${mode + 1} (${shareText(own.fractions[mode])})`,
      `New − saved (pattern correlation ${correlationText(own.correlations[mode])})`,
    ];
    const drawAll = (kinds, detail, values, draw) => {
      const range = joinedValues(values[0], values[1]);
      return kinds.map((kind, i) => {
        // A line has no colour for what lies beyond its scale.
        const shared = field.kind === "line" ? joinedValues(range, values[2]) : range;
        return draw({ ...this.labels(mode, titles[i], kind, detail), range: shared }, values[i]);
      });
    };
    const maps = drawAll(
      ["saved", "eof", "difference"],
      field.layers[layer].label,
      sides.map((side) => side.values(mode, layer)),
      (labels, values) => this.drawPattern(labels, mode, values, section),
    );
    if (!section) return maps;
    const sections = drawAll(
      ["saved-section", "section", "difference-section"],
      section.title,
      sides.map((side) => sectionValues(side, mode, layer, section)),
      (labels, values) => drawSection(labels, field, layer, section, values),
    );
    return [...maps, ...sections];
  }
}

/** As `modeParts`. Each saved figure starts a row, so that the new one stands beside it. */
function comparedModeParts({ comparison, series }, all, mode) {
  const summary = [
    `pattern correlation ${correlationText(comparison.pattern_correlation[mode])}`,
    `${shareText(comparison.saved_variance_fraction[mode])} of the saved variance`,
    `${shareText(comparison.variance_fraction[mode])} of the new`,
  ];
  const rows = all.flatMap(({ panels }) => [panels[mode].slots.slice(0, 3), panels[mode].slots.slice(3)]);
  rows[0].push(drawSeries(series, mode, WIDE).node);
  return [summary.join(" · "), ...rows.map((figures) => html("div", { class: "compared" }, ...figures))];
}

function drawBothShares(comparison) {
  const sides = [
    ["saved", "#8fa3b5", comparison.saved_variance_fraction.map((fraction) => 100 * fraction)],
    ["new", BLUE, comparison.variance_fraction.map((fraction) => 100 * fraction)],
  ];
  const figure = newChart("variance", "Variance explained", NARROW, 240);
  const { left, right, top, bottom } = figure.plot;
  const x = scaleFrom([0.4, sides[0][2].length + 0.6], [left, right]);
  const y = scaleFrom([0, 1.2 * extent(sides.flatMap(([, , shares]) => shares))[1] || 1], [bottom, top]);
  figure.drawXAxis(x, roundTicks(x.range, 13, { leastStep: 1 }), "mode");
  figure.drawYAxis(y, roundTicks(y.range, 6), "share of the variance (%)", FAINT);
  const width = Math.min(0.36 * (x(2) - x(1)), 40);
  sides.forEach(([name, fill, shares], side) => {
    shares.forEach((share, i) => {
      const box = { x: x(i + 1) + (side - 1) * width, y: y(share), width, height: bottom - y(share) };
      figure.add("rect", { class: name, ...box, fill });
    });
    figure.add("rect", { x: right - 70, y: top + 8 + 16 * side, width: 10, height: 10, fill });
    figure.root.append(textAt(right - 54, top + 17 + 16 * side, name, "start"));
  });
  figure.drawFrame();
  return figure;
}

function showComparison({ comparison, series, modes }) {
  const listed = comparison.pattern_correlation.length;
  const each = comparison.variables.length > 1 ? comparison.variables : [];
  const columns = [
    ["Mode", (i) => modeLink(i, series.curves.length)],
    ["Pattern correlation", (i) => correlationText(comparison.pattern_correlation[i])],
    ...each.map(({ name, correlations }) => [`Of ${name}`, (i) => correlationText(correlations[i])]),
    ["Saved variance", (i) => shareText(comparison.saved_variance_fraction[i])],
    ["New variance", (i) => shareText(comparison.variance_fraction[i])],
  ];
  const notes = [
    listed < modes && `These are the first ${listed} modes.`,
    "A series is the fit of a saved pattern to the new data, in standard deviations of the saved series.",
    "A new pattern is the regression of that data on its series, for one standard deviation of its own.",
    "The correlation is weighted and centred, over the points that both patterns have.",
  ];
  const rows = html("div", { class: "scroller" }, table(columns, listed));
  const note = html("p", { class: "note" }, notes.filter(Boolean).join(" "));
  document.querySelector("#spectrum h2").textContent = "Comparison";
  document.querySelector("#spectrum .pair").append(drawBothShares(comparison).node, html("div", {}, rows, note));
}
