// The figures of a variable's patterns, and their menus.

/** The figures of one variable in every mode, and the choices that they share. */
class Patterns {
  /** `suffix` tells its figures and menus from those of other variables. */
  constructor(field, suffix, fractions, coastlines, queue) {
    Object.assign(this, { field, suffix, fractions, queue, layer: 0, view: 0, sectionKind: 0 });
    this.atlas = field.isGeographic ? new Atlas(field, coastlines) : null;
    this.hasCuts = Boolean(this.atlas && field.levelAxis) && field.kind !== "stations";
    /** For each mode: where its figures go, and the cell that its section runs through. */
    const slots = () => indices(this.mostFigures).map(() => html("div", { hidden: "" }));
    this.panels = field.patterns.map(() => ({ slots: slots(), cell: null }));
  }

  get mostFigures() {
    return 3;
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

  /** For the figures of one `kind`, with any `detail` after their title. */
  labels(mode, title, kind, detail) {
    return {
      name: `${kind}${mode + 1}${this.suffix}`,
      title: detail ? `${title}, ${detail}` : title,
      label: withUnits(`${this.field.name} per standard deviation of PC ${mode + 1}`, this.field.units),
    };
  }

  /** Null for a field without levels. */
  sectionOf(mode) {
    const { field } = this;
    if (!field.levelAxis || field.kind === "line") return null;
    const cell = (this.panels[mode].cell ??= strongestCell(field, mode));
    return this.hasCuts ? sectionThrough(this.atlas, this.sectionKind, cell) : sectionAlongCells(field, cell);
  }

  /** A map, a plane or a line. Its scale is for `labels.range` if that is set, and otherwise for its own values. */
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

  /** The pattern, and for a field with levels its section and the variance by level. */
  figures(mode) {
    const { field, layer } = this;
    const title = `EOF ${mode + 1} of ${field.name} (${percentText(this.fractions[mode])})`;
    const labels = (kind, detail) => this.labels(mode, title, kind, detail);
    const section = this.sectionOf(mode);
    const drawCut = () => {
      const values = sectionValues(field, mode, layer, section);
      return drawSection(labels("section", section.title), field, layer, section, values);
    };
    return [
      this.drawPattern(labels("eof", field.layers[layer].label), mode, field.values(mode, layer), section),
      section && drawCut(),
      section && field.levelShares && drawLevelShares(labels("levels", "variance by level"), field, mode, layer),
    ].filter(Boolean);
  }
}
