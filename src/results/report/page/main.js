// Puts the page together.

const byId = (id) => document.getElementById(id);
const listItems = (texts) => texts.map((text) => html("li", {}, text));

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/**
 * Draws panels one at a time, those in view first, so that the page responds in between. A step for a waiting panel
 * replaces the earlier one.
 */
class Queue {
  steps = new Map();
  isBusy = false;

  setBusy(isBusy) {
    this.isBusy = isBusy;
    document.querySelector("main").ariaBusy = String(isBusy);
    if (isBusy) setTimeout(() => this.runNext());
  }

  add(panel, step) {
    this.steps.set(panel, step);
    if (!this.isBusy) this.setBusy(true);
  }

  async runNext() {
    const waiting = [...this.steps];
    const [panel, step] = waiting.find(([{ slots }]) => slots.some(isInView)) ?? waiting[0];
    this.steps.delete(panel);
    try {
      await step();
    } finally {
      this.setBusy(this.steps.size > 0);
    }
  }
}

const countedModes = ({ kind }, count) => KINDS[kind].counted?.(count) ?? counted(count, "mode");

function showHeader(report) {
  const { run, series: [series], variables, modes, covered, reductions } = report;
  const index = settingOf(report, "index");
  const title = (index ? `${index.toUpperCase()} index: ` : "") + (run.title || "EOFs");
  document.title = document.querySelector("h1").textContent = title;
  const members = series.members > 1 ? `${counted(series.members, "member")} at ` : "";
  byId("summary").textContent = [
    variables.map(({ name, points }) => (points ? `${name} at ${counted(points, "point")}` : name)).join(", "),
    `${members}${counted(series.times, "time")}, ${series.span}`,
    (covered < modes ? `the first ${covered} of ` : "") + countedModes(report, modes),
  ].join(" · ");
  byId("notices").append(...listItems(run.notices));
  if (reductions.length > 0) byId("reductions").append(...listItems([`Reduced for display. ${reductions.join(" ")}`]));
}

function showOverview(report) {
  const { heading, figure, columns, rows, listed = rows, notes } = KINDS[report.kind].overview(report);
  const remarks = [
    listed < report.modes && `These are the first ${countedModes(report, listed)}.`,
    ...notes,
    powerNote(report, KINDS[report.facts.method ?? report.kind].spectralBias),
  ];
  const list = html("div", { class: "scroller", tabindex: 0 }, table(columns.filter(Boolean), rows));
  const note = html("p", { class: "note" }, remarks.filter(Boolean).join(" "));
  document.querySelector("#spectrum h2").textContent = heading;
  document.querySelector("#spectrum .pair").append(figure.node, html("div", {}, list, note));
}

function showModes(report) {
  const kind = KINDS[report.kind];
  const page = { report, coastlines: unpackCoastlines(byId("coastlines").textContent), queue: new Queue() };
  const all = report.variables.map((variable) => new kind.Patterns(variable, page));
  for (const { fullName: name, unplaced } of all.map(({ field }) => field)) {
    const notice = `The maps of ${name} leave out ${counted(unplaced, "point")} without coordinates.`;
    if (unplaced > 0) byId("notices").append(...listItems([notice]));
  }
  document.querySelector("nav").append(...all.flatMap((patterns) => patterns.choosers()));
  for (const mode of indices(report.drawn)) {
    const { heading, summary, parts } = kind.section(report, all, mode);
    const title = html("h2", {}, heading, html("small", {}, summary));
    byId("modes").append(html("section", { id: `mode${all[0].numberOf(mode)}` }, title, ...parts));
    for (const patterns of all) patterns.redraw(mode);
  }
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
  for (const show of [showHeader, showRun, showOverview, showModes]) show(report);
}
