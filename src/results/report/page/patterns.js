// The figures of a variable's patterns, and their menus.

/**
 * The figures of one variable in every mode, and the choices that they share. Each kind of result extends this with
 * `figures(mode)`, which returns at most `mostFigures`.
 */
class Patterns {
  /** `suffix` tells its figures and menus from those of other variables. */
  constructor(variable, { report, coastlines, queue }, mostFigures) {
    const field = new Field(variable);
    const isOneOfSeveral = report.variables.filter(({ side }) => side === field.side).length > 1;
    this.suffix = (field.side && `_${field.side}`) + (isOneOfSeveral ? `_${field.name}` : "");
    Object.assign(this, { field, report, queue, layer: 0, view: 0, sectionKind: 0, scales: new Map() });
    this.sliceCount = field.levelAxis && field.kind !== "line" ? 2 : 1;
    this.atlas = field.isGeographic ? new Atlas(field, coastlines) : null;
    this.hasCuts = Boolean(this.atlas && field.levelAxis) && field.kind !== "stations";
    /** For each mode: where its figures go, and the cell that its section runs through. */
    const slots = () => indices(mostFigures).map(() => html("div", { hidden: "" }));
    this.panels = indices(report.drawn).map(() => ({ slots: slots(), cell: null }));
  }

  /** Sets one of the choices, and draws all modes anew. */
  choose(key, choice) {
    this[key] = choice;
    this.panels.forEach((_, mode) => this.redraw(mode));
  }

  menu(label, key, choices) {
    const owner = this.suffix && ` of ${this.field.fullName}`;
    return chooser(label + owner, choices, (choice) => this.choose(key, choice));
  }

  choosers() {
    const { field, atlas } = this;
    return [
      field.layers.length > 1 && this.menu("Level", "layer", field.layers.map(({ label }) => label)),
      atlas?.views.length > 1 && this.menu("Map", "view", atlas.views.map(({ name }) => name)),
      this.hasCuts && this.menu("Section", "sectionKind", SECTION_KINDS),
      this.hasCuts && html("span", { class: "note" }, "Click a map to move its section."),
    ].filter(Boolean);
  }

  redraw(mode) {
    this.queue.add(this.panels[mode], () => this.place(mode, this.figures(mode)));
  }

  /** Puts figures into a mode's first slots. */
  place(mode, figures) {
    const { slots } = this.panels[mode];
    figures.forEach(({ node, root }, i) => {
      const hadFocus = slots[i].contains(document.activeElement);
      slots[i].replaceWith(node);
      slots[i] = node;
      if (hadFocus) root.focus({ preventScroll: true });
    });
  }

  /** A mode's number in the file. */
  numberOf(mode) {
    return this.report.series[0].curves[mode].number;
  }

  seriesName(mode) {
    return `PC ${this.numberOf(mode)}`;
  }

  /** One scale for all the `maps()` of a quantity in one slice, such as those of its lags. It is kept. */
  sharedColours(mode, sliceNumber, quantity, maps) {
    const { scales, layer, sectionKind } = this;
    const key = [mode, quantity, layer, sliceNumber && [sectionKind, this.panels[mode].cell]].join();
    if (!scales.has(key)) scales.set(key, new ColourScale(maps()));
    return scales.get(key);
  }

  /** For a figure of one `kind`, with any `detail` after its title. `series` is what the pattern is a regression on. */
  labels(mode, title, kind, detail, series = this.seriesName(mode)) {
    return {
      name: `${kind}${this.numberOf(mode)}${this.suffix}`,
      title: detail ? `${title}, ${detail}` : title,
      label: withUnits(`${this.field.name} per standard deviation of ${series}`, this.field.units),
    };
  }

  /** Null for a field without levels. It starts where the first stack's `pattern` is strongest. */
  sectionOf(mode, pattern) {
    const { field } = this;
    if (this.sliceCount === 1) return null;
    const cell = (this.panels[mode].cell ??= strongestCell(field, pattern));
    return this.hasCuts ? sectionThrough(this.atlas, this.sectionKind, cell) : sectionAlongCells(field, cell);
  }

  /**
   * The slices through a mode's patterns: the chosen layer, and for a field with levels then the section. Each has a
   * `detail` for titles, `values(key, pattern)` from a stack, and `draw(labels, values)`. Besides a name, a title and
   * a label, labels may have `colours` to share, `shares` to stipple with their `legend`, `describe(cell)` for the
   * pointer, and the `quantity` on a line's axis.
   */
  slices(mode, pattern = mode) {
    const { field, layer } = this;
    const section = this.sectionOf(mode, pattern);
    const plan = {
      detail: field.layers[layer].label,
      isMerged: field.isMerged,
      values: (key, own) => field.stacks[key].values(own, layer),
      draw: (labels, values) => this.drawPattern(labels, mode, values, section),
    };
    if (!section) return [plan];
    const cut = {
      detail: section.title,
      isMerged: field.isMerged || section.steps[0].length > 1,
      values: (key, own) => sectionValues(field, field.stacks[key], own, layer, section),
      draw: (labels, values) => drawSection(labels, field, layer, section, values),
    };
    return [plan, cut];
  }

  /** A map, a plane or a line. */
  drawPattern(labels, mode, values, section) {
    const { field, atlas } = this;
    if (field.kind === "line") return drawProfile(labels, field, values);
    if (!atlas) return drawPlane(labels, field, field.x, field.y, values);
    const moveSection = (cell) => {
      this.panels[mode].cell = cell;
      this.redraw(mode);
    };
    const marks = { cut: section?.cut, onPick: this.hasCuts && moveSection };
    return atlas.drawMap(labels, atlas.views[this.view], values, marks);
  }
}

/**
 * The kinds of result, which the scripts in kinds/ add under the names that the program gives. Each has
 *   Patterns, its class for the figures of a variable;
 *   overview(report), which gives the first section's heading, figure, columns, rows and notes, and the number of
 *     modes `listed` if that is not the rows';
 *   section(report, patterns, mode), which gives a mode's heading, summary and parts;
 *   and perhaps counted(count), if its modes have another name, and a spectralBias for `powerNote`.
 */
const KINDS = {};
