// The page of `pop`: the multipliers in the unit circle, and each oscillation or decaying pattern. The second of a
// conjugate pair has no figures, so here `mode` counts sections, and `i` the modes of the file.

const isOscillation = ({ multiplier_imag: imaginary }, i) => imaginary[i] !== 0;
const numbersText = (facts, i) => (isOscillation(facts, i) ? `${i + 1} and ${i + 2}` : `${i + 1}`);
const popShare = (facts, i) => percentText((isOscillation(facts, i) ? 2 : 1) * facts.variance_fraction[i]);
const popPeriod = ({ facts: { period }, series }, i) => (period[i] ? durationText(series[0], period[i]) : "none");

function popDecay({ facts, series }, i) {
  const steps = facts.e_folding[i];
  if (steps === null) return "none";
  return durationText(series[0], Math.abs(steps)) + (steps < 0 ? ", growing" : "");
}

/**
 * A multiplier gives the turn over the whole lag, and only up to whole turns. Of those that fit it, the true one is
 * the nearest to that of the series from step to step.
 */
function popCycle({ facts, series: [series] }, mode) {
  const { number, turn: measured } = series.curves[mode];
  const i = number - 1;
  if (!isOscillation(facts, i)) return { title: `POP ${number}`, factor: 1, turn: 0 };
  const angle = Math.atan2(facts.multiplier_imag[i], facts.multiplier_real[i]);
  const wholeTurns = facts.lag > 1 ? Math.round((measured * facts.lag - angle) / (2 * Math.PI)) || 0 : 0;
  const turn = (angle + 2 * Math.PI * wholeTurns) / facts.lag;
  return { title: `POPs ${numbersText(facts, i)}`, factor: 2, turn, isAliased: wholeTurns !== 0 };
}

function drawMultipliers(report) {
  const { facts } = report;
  const { multiplier_real: real, multiplier_imag: imaginary } = facts;
  const side = 270;
  const plot = { left: (NARROW - side) / 2, top: 28, width: side, height: side };
  const title = `Multipliers over ${durationText(report.series[0], facts.lag)}`;
  const figure = new Figure("multipliers", title, NARROW, side + 70, plot);
  const reach = 1.12 * extent([1, ...real.map((part, i) => Math.hypot(part, imaginary[i]))])[1];
  const x = scaleFrom([-reach, reach], [plot.left, plot.left + side]);
  const y = scaleFrom([-reach, reach], [plot.top + side, plot.top]);
  figure.drawXAxis(x, roundTicks(x.range, 5), "real part", FAINT);
  figure.drawYAxis(y, roundTicks(y.range, 5), "", FAINT);
  const transform = `translate(${plot.left - 42},${y(0)}) rotate(-90)`;
  figure.root.append(textAt(0, 0, "imaginary part", "middle", { transform }));
  figure.add("circle", { class: "unit-circle", cx: x(0), cy: y(0), r: x(1) - x(0), fill: "none", stroke: INK });

  const places = real.map((part, i) => [x(part), y(imaginary[i])]);
  const labelled = [];
  places.forEach(([cx, cy], i) => {
    const isConjugate = imaginary[i] < 0;
    figure.add("circle", { class: "multiplier", cx, cy, r: 3, fill: isConjugate ? "#fff" : BLUE, stroke: BLUE });
    if (isConjugate || labelled.some((other) => Math.hypot(other[0] - cx, other[1] - cy) < 13)) return;
    labelled.push([cx, cy]);
    figure.root.append(textAt(cx - 4, cy - 4, `${i + 1}`, "end", { "font-size": 10 }));
  });
  figure.drawFrame();
  figure.addReadout((...at) => {
    const nearest = nearestOf(places.map(([cx, cy]) => Math.hypot(cx - at[0], cy - at[1])), 0);
    const i = imaginary[nearest] < 0 ? nearest - 1 : nearest;
    return `${numbersText(facts, i)}\nperiod ${popPeriod(report, i)}\ndecay time ${popDecay(report, i)}`;
  });
  return figure;
}

function popOverview(report) {
  const { facts } = report;
  const firsts = indices(facts.period.length).filter((i) => facts.multiplier_imag[i] >= 0);
  const columns = [
    ["Modes", (i) => modeLink(i, report.covered, numbersText(facts, i))],
    ["Period", (i) => popPeriod(report, i)],
    ["Decay time", (i) => popDecay(report, i)],
    ["Size of multiplier", (i) => numberText(Math.hypot(facts.multiplier_real[i], facts.multiplier_imag[i]))],
    ["Variance", (i) => popShare(facts, i)],
  ].map(([heading, cell]) => [heading, (row) => cell(firsts[row])]);
  const notes = [
    "Modes inside the unit circle decay, by a factor of e in the decay time.",
    "An oscillation is a conjugate pair. Its variance is that of both modes, and its maps are their sum, which is " +
      "twice the eof of the first. The variances need not add up, since the modes are not independent.",
  ];
  const [figure, listed] = [drawMultipliers(report), facts.period.length];
  return { heading: "Periods and decay", figure, columns, rows: firsts.length, listed, notes };
}

function popSection(report, all, mode) {
  const { facts, series: [series] } = report;
  const i = series.curves[mode].number - 1;
  const { turn, isAliased } = all[0].cycles[mode];
  const summary = [
    facts.period[i] !== null && `period ${popPeriod(report, i)}`,
    `decay time ${popDecay(report, i)}`,
    `${popShare(facts, i)} of the variance`,
  ];
  const alias = () =>
    `The series turns once in ${durationText(series, (2 * Math.PI) / Math.abs(turn))}, which a lag of ` +
    `${durationText(series, facts.lag)} cannot tell from ${popPeriod(report, i)}. The cycle below follows the series.`;
  const warnings = isAliased ? [html("p", { class: "warning" }, alias())] : [];
  return {
    heading: `${turn === 0 ? "Mode" : "Modes"} ${numbersText(facts, i)}`,
    summary: summary.filter(Boolean).join(" · "),
    parts: [...warnings, ...complexParts(report, all, mode)],
  };
}

KINDS.pop = {
  Patterns: ComplexPatterns,
  cycle: popCycle,
  overview: popOverview,
  section: popSection,
  spectralBias: "The fit picks out combinations with one rhythm",
};
