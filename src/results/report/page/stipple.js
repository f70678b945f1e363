// Marking where a map is significant. `shares` has, for each cell, the share of its points that are. A cell is marked
// only if all of them are, so a dot never claims more than the tests did.

const STIPPLE_PITCH = 5;

const isMarked = (shares, cell) => shares?.[cell] === 1;

/** White on the darkest colours, where ink would not show. */
const inkOn = ([red, green, blue]) => (0.3 * red + 0.6 * green + 0.1 * blue < 105 ? "#fff" : INK);

/** Dots as one path. Each has a length, since some programs skip a stroke without one. */
function dotsAt(places, stroke, diameter) {
  const d = places.map(([x, y]) => `M${x.toFixed(2)},${y.toFixed(2)}h.01`).join("");
  return svg("path", { class: "stipple", d, stroke, "stroke-width": diameter, "stroke-linecap": "round" });
}

/** A lattice of dots, each of which is drawn if the cell under its centre is marked. */
function stippleCells(lookup, values, colours, shares) {
  const places = { [INK]: [], "#fff": [] };
  const pitch = STIPPLE_PITCH * PIXELS_PER_UNIT;
  for (let row = pitch >> 2, isOdd = false; row < lookup.height; row += pitch >> 1, isOdd = !isOdd) {
    for (let column = (pitch >> 2) + (isOdd ? pitch >> 1 : 0); column < lookup.width; column += pitch) {
      const cell = lookup.cells[row * lookup.width + column];
      if (!isMarked(shares, cell)) continue;
      places[inkOn(colours.colour(values[cell]))].push([lookup.xOf(column), lookup.yOf(row)]);
    }
  }
  return Object.entries(places).map(([ink, own]) => dotsAt(own, ink, 1.2));
}
