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

/** The figures of one variable in every mode, and the choices that they share. */
class Patterns {
  /** `suffix` tells its figures and menus from those of other variables. */
  constructor(field, suffix, fractions, coastlines, queue) {
    Object.assign(this, { field, suffix, fractions, queue, layer: 0, view: 0, sectionKind: 0 });
    this.atlas = field.isGeographic ? new Atlas(field, coastlines) : null;
    this.hasCuts = Boolean(this.atlas && field.levelAxis) && field.kind !== "stations";
    /** For each mode: where its figures go, and the cell that its section runs through. */
    this.panels = field.patterns.map(() => ({ slots: [0, 1, 2].map(() => html("div", { hidden: "" })), cell: null }));
  }

  choosers() {
    const { field, atlas } = this;
    const menu = (label, key, choices) =>
      chooser(label + (this.suffix && ` of ${field.name}`), choices, (choice) => {
        this[key] = choice;
        this.panels.forEach((_, mode) => this.redraw(mode));
      });
    return [
      field.layers.length > 1 && menu("Level", "layer", field.layers.map(({ label }) => label)),
      atlas?.views.length > 1 && menu("Map", "view", atlas.views.map(({ name }) => name)),
      this.hasCuts && menu("Section", "sectionKind", SECTION_KINDS),
      this.hasCuts && html("span", { class: "note" }, "Click a map to move its section."),
    ].filter(Boolean);
  }

  redraw(mode) {
    const panel = this.panels[mode];
    this.queue.add(panel, () => {
      this.figures(mode).forEach(({ node }, i) => {
        panel.slots[i].replaceWith(node);
        panel.slots[i] = node;
      });
    });
  }

  /** The pattern, and for a field with levels its section and the variance by level. */
  figures(mode) {
    const { field, atlas, layer } = this;
    const panel = this.panels[mode];
    const title = `EOF ${mode + 1} of ${field.name} (${percentText(this.fractions[mode])})`;
    const labels = (kind, detail) => ({
      name: `${kind}${mode + 1}${this.suffix}`,
      title: detail ? `${title}, ${detail}` : title,
      label: withUnits(`${field.name} per standard deviation of PC ${mode + 1}`, field.units),
    });
    const own = labels("eof", field.layers[layer].label);
    const values = field.values(mode, layer);
    if (field.kind === "line") return [drawProfile(own, field, values)];

    let section = null;
    if (field.levelAxis) {
      panel.cell ??= strongestCell(field, mode);
      section = this.hasCuts
        ? sectionThrough(atlas, this.sectionKind, panel.cell)
        : sectionAlongCells(field, panel.cell);
    }
    const moveSection = (cell) => {
      panel.cell = cell;
      this.redraw(mode);
    };
    return [
      atlas
        ? atlas.drawMap(own, atlas.views[this.view], values, { cut: section?.cut, onPick: this.hasCuts && moveSection })
        : drawPlane(own, field, field.x, field.y, values),
      section && drawSection(labels("section", section.title), field, mode, layer, section),
      field.levelShares && drawLevelShares(labels("levels", "variance by level"), field, mode, layer),
    ].filter(Boolean);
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
    ["Mode", (i) => (i < drawn ? html("a", { href: `#mode${i + 1}` }, `${i + 1}`) : `${i + 1}`)],
    ["Variance", (i) => percentText(spectrum.variance_fraction[i])],
    ["Cumulative", (i) => percentText(cumulative(i))],
    ["Eigenvalue", number("eigenvalue", 4)],
    ...(spectrum.unrotated_eigenvalue ? [["Unrotated", number("unrotated_eigenvalue", 4)]] : []),
    ["Error", number("eigenvalue_error", 2)],
    ["Effective samples", number("effective_samples", 3)],
    ["Separated", (i) => (spectrum.separated[i] ? "yes" : "no")],
    ["Residual", number("residual", 2)],
  ];
  const row = (i) => html("tr", {}, ...columns.map(([, cell]) => html("td", {}, cell(i))));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...columns.map(([heading]) => html("th", {}, heading)))),
    html("tbody", {}, ...indices(spectrum.eigenvalue.length).map(row)),
  );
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
  const table = html("div", { class: "scroller" }, spectrumTable(spectrum, series.curves.length));
  const note = html("p", { class: "note" }, notes.filter(Boolean).join(" "));
  document.querySelector("#spectrum .pair").append(drawSpectrum(spectrum).node, html("div", {}, table, note));
}

function showModes({ variables, spectrum, series }) {
  const coastlines = unpackCoastlines(byId("coastlines").textContent);
  const queue = new Queue();
  const all = variables.map((variable) => {
    const suffix = variables.length > 1 ? `_${variable.name}` : "";
    return new Patterns(new Field(variable), suffix, spectrum.variance_fraction, coastlines, queue);
  });
  for (const { name, unplaced } of all.map(({ field }) => field)) {
    const notice = `The maps of ${name} leave out ${counted(unplaced, "point")} without coordinates.`;
    if (unplaced > 0) byId("notices").append(...listItems([notice]));
  }
  document.querySelector("nav").append(...all.flatMap((patterns) => patterns.choosers()));
  series.curves.forEach((_, mode) => {
    const verdict = spectrum.unrotated_eigenvalue ? ", rotated" : spectrum.separated[mode] ? "" : ", not separated";
    const share = html("small", {}, `${percentText(spectrum.variance_fraction[mode])} of the variance${verdict}`);
    const [firstMap, ...others] = all.flatMap(({ panels }) => panels[mode].slots);
    const figures = html("div", { class: "pair" }, firstMap, drawSeries(series, mode).node, ...others);
    const heading = html("h2", {}, `Mode ${mode + 1}`, share);
    byId("modes").append(html("section", { id: `mode${mode + 1}` }, heading, figures));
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
  for (const show of [showHeader, showRun, showSpectrum, showModes]) show(report);
}
