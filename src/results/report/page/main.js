// Puts the page together.

const byId = (id) => document.getElementById(id);
const listItems = (texts) => texts.map((text) => html("li", {}, text));

/** Runs slow steps one at a time, so that the page responds in between. A step under a waiting key replaces it. */
class Queue {
  steps = new Map();

  add(key, step) {
    if (this.steps.size === 0) setTimeout(() => this.runNext());
    this.steps.set(key, step);
    document.querySelector("main").ariaBusy = "true";
  }

  runNext() {
    const [[key, step]] = this.steps;
    this.steps.delete(key);
    if (this.steps.size > 0) setTimeout(() => this.runNext());
    else document.querySelector("main").ariaBusy = "false";
    step();
  }
}

function showHeader({ run, series, variables, modes, reductions }) {
  const index = new Map(run.settings).get("index");
  const title = (index ? `${index.toUpperCase()} index: ` : "") + (run.title || "EOFs");
  document.title = document.querySelector("h1").textContent = title;
  const drawn = series.curves.length;
  const members = series.members > 1 ? `${counted(series.members, "member")} at ` : "";
  byId("summary").textContent = [
    variables.map(({ name, points }) => `${name} at ${counted(points ?? 0, "point")}`).join(", "),
    `${members}${counted(series.times, "time")}, ${series.span}`,
    drawn < modes ? `the first ${drawn} of ${counted(modes, "mode")}` : counted(modes, "mode"),
  ].join(" · ");
  byId("notices").append(...listItems(run.notices));
  if (reductions.length > 0) byId("reductions").append(...listItems([`Reduced for display. ${reductions.join(" ")}`]));
}

function spectrumTable(spectrum, drawn) {
  const number = (key, digits) => (i) => numberText(spectrum[key][i] ?? NaN, digits);
  const cumulative = (i) => spectrum.variance_fraction.slice(0, i + 1).reduce((sum, fraction) => sum + fraction);
  const columns = [
    ["Mode", (i) => modeLink(i, drawn)],
    ["Variance", (i) => percentText(spectrum.variance_fraction[i])],
    ["Cumulative", (i) => percentText(cumulative(i))],
    ["Eigenvalue", number("eigenvalue", 4)],
    ...(spectrum.unrotated_eigenvalue ? [["Unrotated", number("unrotated_eigenvalue", 4)]] : []),
    ["Error", number("eigenvalue_error", 2)],
    ["Effective samples", number("effective_samples", 3)],
    ["Separated", (i) => (spectrum.separated[i] ? "yes" : "no")],
    ["Residual", number("residual", 2)],
  ];
  return table(columns, spectrum.eigenvalue.length);
}

function showSpectrum({ spectrum, series, modes }) {
  const listed = spectrum.eigenvalue.length;
  const notes = [
    listed < modes && `These are the first ${listed} modes.`,
    spectrum.units && spectrum.units !== "1" && `Eigenvalues are in ${spectrum.units}.`,
    "Bars are about one error long, and overlap where sampling may mix two modes, which are then not separated.",
    "The last mode is also judged against the next.",
    spectrum.unrotated_eigenvalue && "The columns from Unrotated on describe the modes before rotation.",
  ];
  const rows = html("div", { class: "scroller" }, spectrumTable(spectrum, series.curves.length));
  const note = html("p", { class: "note" }, notes.filter(Boolean).join(" "));
  document.querySelector("#spectrum .pair").append(drawSpectrum(spectrum).node, html("div", {}, rows, note));
}

/** What follows a mode's heading, and its figures. */
function modeParts({ spectrum, series }, all, mode) {
  const verdict = spectrum.unrotated_eigenvalue ? ", rotated" : spectrum.separated[mode] ? "" : ", not separated";
  const [firstMap, ...others] = all.flatMap(({ panels }) => panels[mode].slots);
  return [
    `${percentText(spectrum.variance_fraction[mode])} of the variance${verdict}`,
    html("div", { class: "pair" }, firstMap, drawSeries(series, mode).node, ...others),
  ];
}

function showModes(report) {
  const { variables, spectrum, comparison, series } = report;
  const coastlines = unpackCoastlines(byId("coastlines").textContent);
  const queue = new Queue();
  const all = variables.map((variable, i) => {
    const suffix = variables.length > 1 ? `_${variable.name}` : "";
    if (comparison) return new ComparedPatterns(variable, suffix, comparison, i, coastlines, queue);
    return new Patterns(new Field(variable), suffix, spectrum.variance_fraction, coastlines, queue);
  });
  for (const { name, unplaced } of all.map(({ field }) => field)) {
    const notice = `The maps of ${name} leave out ${counted(unplaced, "point")} without coordinates.`;
    if (unplaced > 0) byId("notices").append(...listItems([notice]));
  }
  document.querySelector("nav").append(...all.flatMap((patterns) => patterns.choosers()));
  series.curves.forEach((_, mode) => {
    const [summary, ...figures] = (comparison ? comparedModeParts : modeParts)(report, all, mode);
    const heading = html("h2", {}, `Mode ${mode + 1}`, html("small", {}, summary));
    byId("modes").append(html("section", { id: `mode${mode + 1}` }, heading, ...figures));
    for (const patterns of all) patterns.redraw(mode);
  });
}

function showRun({ run }) {
  byId("command").textContent = run.command;
  byId("inputs").append(...listItems(run.inputs));
  for (const [name, text] of run.settings.sort()) {
    byId("settings").append(html("dt", {}, name.replaceAll("_", " ")), html("dd", {}, text));
  }
}

{
  const report = JSON.parse(byId("data").textContent);
  for (const show of [showHeader, showRun, report.comparison ? showComparison : showSpectrum, showModes]) show(report);
}
