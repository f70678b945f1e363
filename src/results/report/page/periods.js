// Lengths of time. A series with dates has the seconds in its `step` and in its `year`; other series count steps.

/** Ascending: each unit's name, its short name, its length in steps, and its round multiples from the roundest on. */
function timeUnits({ step, year }) {
  const decades = (factor) => indices(10).map((power) => factor * 10 ** power);
  const decimal = [1, 5, 2].flatMap(decades);
  if (!step) return [{ name: "step", short: "", steps: 1, multiples: decimal }];
  const isMonthly = step > 0.9 * (year / 12);
  const units = [
    ["second", "s", 1, [1, 10, 0.1, 0.01, 0.001, 30, 3]],
    ["minute", "min", 60, [1, 10, 30, 5, 2]],
    ["hour", "h", 3600, [1, 12, 6, 3, 2]],
    isMonthly ? ["month", "mo", year / 12, [6, 3, 2]] : ["day", "d", 86400, [1, 10, 100, 30, 5, 2, 50, 20, 3]],
    ["year", "yr", year, decimal],
  ];
  return units.map(([name, short, seconds, multiples]) => ({ name, short, steps: seconds / step, multiples }));
}

/** "45 days", in the largest unit of which there are at least two, or in the unit of a step if that is larger. */
function durationText(series, steps, digits = 3) {
  const units = timeUnits(series);
  const unit = units.findLast((own) => own.steps <= 1.001 * Math.max(1, steps / 2)) ?? units[0];
  const count = numberText(steps / unit.steps, digits);
  return `${count} ${unit.name}${count === "1" ? "" : "s"}`;
}

/** Round periods that have room on a logarithmic scale of steps. */
function periodTicks(series, scale) {
  const [shortest, longest] = extent(scale.range);
  const candidates = timeUnits(series)
    .reverse()
    .flatMap(({ short, steps, multiples }) =>
      multiples.map((count) => ({ value: count * steps, label: `${numberText(count)} ${short}`.trim() })),
    );
  const ticks = [];
  for (const tick of candidates.filter(({ value }) => value >= 0.999 * shortest && value <= longest)) {
    if (ticks.every(({ value }) => Math.abs(scale(value) - scale(tick.value)) > 42)) ticks.push(tick);
  }
  return ticks.sort((a, b) => a.value - b.value);
}

const lagsOf = ({ frames }) => frames?.values ?? [0];
const signedText = (value) => (value > 0 ? "+" : "") + numberText(value, 6);

/** The length of a lag's step, such as "6 hours", as a number and a noun. */
function stepOf({ frames }) {
  const [, length = 1, unit = "step"] = frames.step.match(/^([\d.]+) ([a-z]+?)s?$/) ?? [];
  return [Number(length), unit];
}

/** "+3 months". */
function lagText(report, lag) {
  const [length, unit] = stepOf(report);
  return lag === 0 ? "0" : `${signedText(lag * length)} ${unit}${Math.abs(lag * length) === 1 ? "" : "s"}`;
}
