// The page of `eof --embed`: the spectrum with its oscillating pairs, and each mode through its lags.

class EmbeddedPatterns extends PlayedPatterns {
  constructor(variable, page) {
    super(variable, page, 2);
  }

  movingFigures(mode, frame) {
    const { report } = this;
    const lags = lagsOf(report);
    const first = mode * lags.length;
    const title = `Extended EOF ${mode + 1} of ${this.field.name}, lag ${lagText(report, lags[frame])}`;
    return this.slices(mode, first).map((slice, i) => {
      const labels = this.labels(mode, title, ["eof", "section"][i], slice.detail);
      labels.name += `_lag${lags[frame]}`;
      const colours = this.sharedColours(mode, i, "eof", () => lags.map((_, lag) => slice.values("eof", first + lag)));
      return slice.draw({ ...labels, colours }, slice.values("eof", first + frame));
    });
  }
}

/** A wave needs more than two frames in a period to be seen going the right way. */
function skippedLagsWarning({ frames: { values }, series: [series] }, mode) {
  const bands = bandsOf(series.curves[mode]);
  if (bands.length < LEAST_BANDS) return [];
  const { frequency } = bands.reduce((a, b) => (a.frequency * a.power >= b.frequency * b.power ? a : b));
  const spacing = values[1] - values[0];
  if (spacing === 1 || frequency * spacing < 0.45) return [];
  const text =
    `These lags are ${durationText(series, spacing)} apart, and the series has most power at about ` +
    `${durationText(series, 1 / frequency, 2)}. The maps may then seem to stand still, or to travel the wrong way.`;
  return [html("p", { class: "warning" }, text)];
}

/** With any warning, and nothing if there is only one lag. */
function lagPlayer(report, all, mode) {
  if (lagsOf(report).length === 1) return [];
  const texts = lagsOf(report).map((lag) => lagText(report, lag));
  return [...skippedLagsWarning(report, mode), new Player("Lag", texts, all, mode).node];
}

function embeddedSection(report, all, mode) {
  const partner = report.facts.pair[mode];
  const section = modeSection(report, all, mode);
  if (partner) section.summary += ` · an oscillating pair with mode ${partner}`;
  section.parts.unshift(...lagPlayer(report, all, mode));
  return section;
}

function embeddedOverview(report) {
  const overview = spectrumOverview(report);
  overview.notes.push(
    "The two modes of an oscillating pair are judged as one, against their neighbours.",
    "A series is dated at its window's start, and a map at a lag is the field so much later.",
  );
  return overview;
}

KINDS.embed = {
  Patterns: EmbeddedPatterns,
  overview: embeddedOverview,
  section: embeddedSection,
  spectralBias: "Each series is a weighted sum over a window",
};
