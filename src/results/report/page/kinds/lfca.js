// The page of `lfca`: the ratios of low-passed to whole variance, and each pattern with its series.

class LowFrequencyPatterns extends ModePatterns {
  titleOf(mode) {
    return `Low-frequency pattern ${mode + 1} of ${this.field.name}`;
  }

  seriesName(mode) {
    return `LFC ${mode + 1}`;
  }
}

function drawRatios({ ratio }) {
  const shares = ratio.map((own) => 100 * own);
  const title = "Low-passed variance of each series";
  const { figure, x, y } = newSpectrum("ratios", title, shares.length, extent([100, ...shares])[1], "ratio");
  const width = Math.min(0.7 * (x(2) - x(1)), 48);
  shares.forEach((share, i) => {
    const box = { x: x(i + 1) - width / 2, y: y(share), width, height: y(0) - y(share) };
    figure.add("rect", { class: "share", ...box, fill: BLUE });
  });
  figure.drawFrame();
  return figure;
}

function lowFrequencyOverview({ facts, drawn, series: [series] }) {
  const columns = [
    ["Mode", (i) => modeLink(i, drawn)],
    ["Ratio", (i) => percentText(facts.ratio[i])],
    ["Variance", (i) => percentText(facts.variance_fraction[i])],
    ["Cumulative", (i) => percentText(sumOfFirst(facts.variance_fraction, i + 1))],
  ];
  const notes = [
    `A ratio is the share of a series' variance left by a low-pass filter at ${durationText(series, facts.cutoff)}.`,
    "Variance is the mode's share of the whole field's.",
  ];
  return { heading: "Ratios", figure: drawRatios(facts), columns, rows: facts.ratio.length, notes };
}

function lowFrequencySection({ facts, series: [series] }, all, mode) {
  const [firstMap, ...others] = all.flatMap(({ panels }) => panels[mode].slots);
  const curves = seriesWithPower(series, mode, { name: all[0].seriesName(mode), overlay: "low-passed" });
  return {
    heading: `Mode ${mode + 1}`,
    summary: `ratio ${percentText(facts.ratio[mode])} · ${percentText(facts.variance_fraction[mode])} of the variance`,
    parts: [html("div", { class: "pair" }, firstMap, curves, ...others)],
  };
}

KINDS.lfca = {
  Patterns: LowFrequencyPatterns,
  overview: lowFrequencyOverview,
  section: lowFrequencySection,
  spectralBias: "The series are chosen for their power at long periods",
};
