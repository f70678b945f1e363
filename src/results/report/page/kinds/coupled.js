// The page of `mca` and `cca`: the spectrum of squared covariance, and each mode's patterns and series in pairs.

const SIDES = ["left", "right"];
const PATTERN_KINDS = ["homogeneous", "heterogeneous"];
const P_LEVEL = 0.05;

const namesOfSide = ({ variables }, side) =>
  shortened(variables.filter((variable) => variable.side === side).map(({ name }) => name).join(", "), 32);

/** A total that is an estimate makes each share one. */
function covarianceText({ squared_covariance_fraction: fractions, total_error: error }, mode) {
  return (error === null ? "" : "≈") + shareText(fractions[mode]);
}

class CoupledPatterns extends Patterns {
  constructor(variable, page) {
    super(variable, page, 4);
  }

  /** The field on its own series and on the other's, on one scale, and then the same for any sections. */
  figures(mode) {
    const { field, report } = this;
    const own = SIDES.indexOf(field.side);
    const share = shareText(report.facts[`variance_fraction_${field.side}`][mode]);
    const variance = `${share} of the ${field.side} variance`;
    return this.slices(mode).flatMap((slice, isSection) => {
      const values = PATTERN_KINDS.map((kind) => slice.values(kind, mode));
      const colours = new ColourScale(values);
      return PATTERN_KINDS.map((kind, i) => {
        const title = `Mode ${mode + 1}: ${field.name}, ${kind}${i === 0 ? ` (${variance})` : ""}`;
        const name = kind + (isSection ? "-section" : "");
        const labels = this.labels(mode, title, name, slice.detail, `the ${SIDES[(own + i) % 2]} series`);
        return slice.draw({ ...labels, colours }, values[i]);
      });
    });
  }
}

/** Both series against the dates of the left one, so that the samples of a pair line up under a lag. */
function drawPairedSeries(report, mode) {
  const { series, facts } = report;
  const [{ positions }] = series;
  const lag = Number(settingOf(report, "lag") ?? 0);
  const pooled = pooledText(series[0]);
  const title = `Series of mode ${mode + 1} (r = ${correlationText(facts.correlation[mode])})`;
  const figure = newChart(`pc${mode + 1}`, pooled ? `${title}, drawn as means of ${pooled}` : title, FULL, 200);
  const { x, step } = drawTimeAxis(figure, series[0]);
  const means = series.map(({ curves }) => unpackFloats(curves[mode].means));
  const roomWithLegend = means.flatMap(extent).map((value) => 1.15 * value);
  const y = drawSignedAxis(figure, roomWithLegend, "standard deviations");
  const xs = positions.map(x);
  const shift = lag === 0 ? "" : `, ${counted(Math.abs(lag), "step")} ${lag > 0 ? "later" : "earlier"}`;
  [BLUE, RED].forEach((colour, i) => {
    drawLine(figure, xs, means[i].map(y), colour, (j) => positions[j] - positions[j - 1] < 1.5 * step);
    const text = `${SIDES[i]}: ${namesOfSide(report, SIDES[i])}${i === 1 ? shift : ""}`;
    const at = figure.plot.left + (i === 0 ? 14 : 60 + 7 * `left: ${namesOfSide(report, "left")}`.length);
    const top = figure.plot.top + 12;
    figure.root.append(swatch(colour)(at, top), textAt(at + 10, top + 4, text, "start", { class: "legend" }));
  });
  figure.drawFrame();
  figure.addReadout((at) => {
    const i = nearestOf(xs, at);
    return SIDES.map((side, own) => `${side}, ${series[own].labels[i]}: ${numberText(means[own][i])}`).join("\n");
  });
  return figure;
}

/** Bars, hollow where surrogates do not tell a mode from chance. Above each is its p-value, or else its correlation. */
function drawCovarianceSpectrum(facts, quantity) {
  const { p_value: p, correlation } = facts;
  const shares = facts.squared_covariance_fraction.map((fraction) => 100 * fraction);
  const title = `Shares of the ${quantity}${facts.total_error === null ? "" : ", whose total is an estimate"}`;
  const { figure, x, y } = newSpectrum("covariance", title, shares.length, 1.12 * extent(shares)[1], "share");
  const width = Math.min(0.7 * (x(2) - x(1)), 48);
  shares.forEach((share, i) => {
    const box = { x: x(i + 1) - width / 2, y: y(share), width, height: y(0) - y(share) };
    const isHollow = p && !(p[i] <= P_LEVEL);
    figure.add("rect", { class: "share", ...box, fill: isHollow ? "#fff" : BLUE, stroke: BLUE });
    if (shares.length > 10) return;
    const text = p ? `p=${pText(p[i])}` : `r=${correlationText(correlation[i])}`;
    figure.root.append(textAt(x(i + 1), box.y - 5, text, "middle", { class: "value", "font-size": 9.5 }));
  });
  const legend = [[`p ≤ ${P_LEVEL}`, swatch(BLUE, BLUE)], [`p > ${P_LEVEL}`, swatch("#fff", BLUE)]];
  if (p) drawLegend(figure, legend, 72);
  figure.drawFrame();
  return figure;
}

/** What the squares of the singular values measure, which depends on the sides that were whitened. */
function squaredQuantity(report) {
  if (settingOf(report, "method") !== "cca") return "squared covariance";
  return settingOf(report, "whiten") === "left" ? "explained variance" : "squared correlations";
}

function coupledOverview(report) {
  const { facts, drawn } = report;
  const quantity = squaredQuantity(report);
  const surrogates = Number(settingOf(report, "surrogates"));
  const columns = [
    ["Mode", (i) => modeLink(i, drawn)],
    [`Share of ${quantity}`, (i) => covarianceText(facts, i)],
    ["Singular value", (i) => numberText(facts.singular_value[i] ?? NaN, 4)],
    ["Correlation", (i) => correlationText(facts.correlation[i])],
    facts.p_value && ["p", (i) => pText(facts.p_value[i])],
    ["Left variance", (i) => shareText(facts.variance_fraction_left[i])],
    ["Right variance", (i) => shareText(facts.variance_fraction_right[i])],
    ["Residual", (i) => numberText(facts.residual[i] ?? NaN, 2)],
  ];
  const notes = [
    facts.total_error !== null &&
      `The total ${quantity} is an estimate, with a relative standard error of ` +
        `${percentText(facts.total_error / facts.total)}, and so are the shares.`,
    facts.p_value && "p is the chance of so large a singular value if the right field had random phases.",
    surrogates > 0 && `With ${counted(surrogates, "surrogate")} it is at least ${pText(1 / (1 + surrogates))}.`,
    !facts.p_value && "The series are chosen to agree, so even unrelated fields give high correlations.",
    "A homogeneous pattern is the regression of a field on its own series, and a heterogeneous one on the other's.",
  ];
  const figure = drawCovarianceSpectrum(facts, quantity);
  return { heading: "Spectrum", figure, columns, rows: facts.correlation.length, notes };
}

/** A row for each kind of figure, with the left field on the left. */
function coupledSection(report, all, mode) {
  const { facts } = report;
  const cell = (side, slot) =>
    html("div", {}, ...all.filter(({ field }) => field.side === side).map(({ panels }) => panels[mode].slots[slot]));
  const row = (slot) => html("div", { class: "compared" }, ...SIDES.map((side) => cell(side, slot)));
  const power = (side, own) => {
    const options = { name: `the ${side} series`, width: WIDE, suffix: `_${side}` };
    return hasPower(report.series[own].curves[mode]) ? drawPower(report.series[own], mode, options).node : html("div");
  };
  const summary = [
    `${covarianceText(facts, mode)} of the ${squaredQuantity(report)}`,
    `r = ${correlationText(facts.correlation[mode])}`,
    facts.p_value && `p = ${pText(facts.p_value[mode])}`,
  ];
  return {
    heading: `Mode ${mode + 1}`,
    summary: summary.filter(Boolean).join(" · "),
    parts: [
      ...indices(4).map(row),
      drawPairedSeries(report, mode).node,
      html("div", { class: "compared" }, ...SIDES.map(power)),
    ],
  };
}

KINDS.coupled = { Patterns: CoupledPatterns, overview: coupledOverview, section: coupledSection };
