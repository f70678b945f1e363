// Complex modes, and the page of `eof --hilbert`. The field is Re(eof × pc). The page holds the two parts
// of eof, so cells and sections are means of complex numbers, and amplitude and phase are taken last.

const CYCLE_FRAMES = 24;
const frameDegrees = (frame) => (360 * frame) / CYCLE_FRAMES;

/** One slice through the complex stack `key`, times a factor. */
function complexValues(slice, key, mode, factor = 1) {
  const partOf = (ending) => slice.values(key + ending, mode).map((part) => factor * part);
  const [real, imaginary] = ["_real", "_imag"].map(partOf);
  return { real, imaginary, amplitudes: real.map((part, cell) => Math.hypot(part, imaginary[cell])) };
}

/** The field where the series has the amplitude 1, and has gone on from the phase 0 the way that it turns in time. */
function valuesInCycle({ real, imaginary }, turn, frame) {
  const angle = Math.sign(turn) * frameDegrees(frame) * DEGREE;
  const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
  return real.map((part, cell) => part * cosine - imaginary[cell] * sine);
}

/** How a series that turns is drawn. */
const realPartOf = (name, turn) => (turn === 0 ? { name } : { name: `${name}, real part`, overlay: "envelope" });

function cyclePlayer(series, all, mode, turn) {
  const timeText = (frame) => durationText(series, (frameDegrees(frame) * DEGREE) / Math.abs(turn), 2);
  const texts = indices(CYCLE_FRAMES).map((frame) => `${frameDegrees(frame)}°${frame ? `, ${timeText(frame)}` : ""}`);
  return new Player("Cycle", texts, all, mode).node;
}

/**
 * The kind's `cycle(report, mode)` gives a mode's `title`, the `factor` from eof to its part of the field, and the
 * `turn` of its series' phase in one step, in radians. That is 0 for a real mode, which is a plain pattern.
 */
class ComplexPatterns extends PlayedPatterns {
  constructor(variable, page) {
    super(variable, page, 6);
    this.cycles = indices(page.report.drawn).map((mode) => KINDS[page.report.kind].cycle(page.report, mode));
  }

  partsOf(slice, mode) {
    return complexValues(slice, "eof", mode, this.cycles[mode].factor);
  }

  /** `what` follows the mode's title, and `kind` names the figure. */
  labelsOf(mode, what, kind, slice, isSection) {
    const title = `${this.cycles[mode].title} of ${this.field.name}${what}`;
    return this.labels(mode, title, kind + (isSection ? "-section" : ""), slice.detail);
  }

  movingFigures(mode, frame) {
    const { turn } = this.cycles[mode];
    return this.slices(mode).map((slice, i) => {
      const parts = this.partsOf(slice, mode);
      if (turn === 0) return slice.draw(this.labelsOf(mode, "", "eof", slice, i), parts.real);
      const labels = this.labelsOf(mode, `, ${frameDegrees(frame)}° into the cycle`, "cycle", slice, i);
      const colours = this.sharedColours(mode, i, "cycle", () => [parts.amplitudes]);
      return slice.draw({ ...labels, colours }, valuesInCycle(parts, turn, frame));
    });
  }

  stillFigures(mode) {
    const { field } = this;
    const { turn } = this.cycles[mode];
    if (turn === 0) return [];
    return this.slices(mode).flatMap((slice, i) => {
      const { real, imaginary, amplitudes } = this.partsOf(slice, mode);
      const phases = real.map((part, cell) => Math.atan2(imaginary[cell], part) / DEGREE);
      const describe = (cell) => {
        if (Number.isNaN(phases[cell] ?? NaN)) return "missing";
        const phase = amplitudes[cell] > 0 ? `${numberText(Math.round(phases[cell]))}°` : "none";
        return `amplitude ${field.valueText(amplitudes[cell]).trim()}\nphase ${phase}`;
      };
      const ofAmplitude = {
        ...this.labelsOf(mode, ": amplitude", "amplitude", slice, i),
        colours: new AmplitudeScale(amplitudes),
      };
      const ofPhase = {
        ...this.labelsOf(mode, ": phase", "phase", slice, i),
        colours: new PhaseScale(amplitudes),
        quantity: "phase (°)",
        label: "phase, paler where the amplitude is weak",
        legend: `Crests travel towards ${turn > 0 ? "lower" : "higher"} phase.`,
      };
      return [slice.draw({ ...ofAmplitude, describe }, amplitudes), slice.draw({ ...ofPhase, describe }, phases)];
    });
  }
}

/** The player with the maps that it moves beside the series, and under them amplitude beside phase. */
function complexParts({ series: [series] }, all, mode) {
  const { turn } = all[0].cycles[mode];
  const slotsOf = (patterns, ...ends) => patterns.panels[mode].slots.slice(...ends);
  const [firstMap, ...others] = all.flatMap((patterns) => slotsOf(patterns, 0, patterns.sliceCount));
  const shown = realPartOf(all[0].seriesName(mode), turn);
  const moving = html("div", { class: "pair" }, firstMap, seriesWithPower(series, mode, shown), ...others);
  if (turn === 0) return [moving];
  const still = all.flatMap((patterns) => slotsOf(patterns, patterns.sliceCount));
  return [cyclePlayer(series, all, mode, turn), moving, html("div", { class: "compared" }, ...still)];
}

function hilbertCycle({ series: [series] }, mode) {
  // An analytic signal only turns forwards. An angle near −π is one near π, and the least stands for no turn at all.
  return { title: `Hilbert EOF ${mode + 1}`, factor: 1, turn: Math.abs(series.curves[mode].turn) || Number.EPSILON };
}

function hilbertSection(report, all, mode) {
  const period = durationText(report.series[0], (2 * Math.PI) / all[0].cycles[mode].turn, 2);
  return {
    heading: `Mode ${mode + 1}`,
    summary: `${varianceText(report.facts, mode)} · mean period ${period}`,
    parts: complexParts(report, all, mode),
  };
}

function hilbertOverview(report) {
  const overview = spectrumOverview(report);
  overview.notes.push("A mean period is that of the series' mean turn in one step, however broad its spectrum.");
  return overview;
}

KINDS.hilbert = { Patterns: ComplexPatterns, cycle: hilbertCycle, overview: hilbertOverview, section: hilbertSection };
