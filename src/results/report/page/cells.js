// The shapes of cells that are known only by their centres. Places are unit vectors, so seams and poles need no
// care. A shape has a `radius`, and `distance(x, y, z)`, which is Infinity outside it. Where shapes overlap, the
// least distance wins.

function unitVector(longitude, latitude) {
  const ring = Math.cos(latitude * DEGREE);
  return [ring * Math.cos(longitude * DEGREE), ring * Math.sin(longitude * DEGREE), Math.sin(latitude * DEGREE)];
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const difference = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const blend = (p, a, q, b) => [p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]];

/**
 * A curvilinear cell's step to the next along an axis, and how many steps it reaches backwards and forwards. It
 * reaches further towards a neighbour, to leave no crack. A far longer step is to a false coordinate, or over a cut.
 */
function stepAlong(before, centre, after) {
  const steps = [before && difference(centre, before), after && difference(after, centre)];
  const squares = steps.map((step) => (step && dot(step, step)) || Infinity);
  const shortest = Math.min(...squares);
  if (shortest === Infinity) return null;
  const [back, forth] = squares.map((square) => square < 16 * shortest);
  return { step: steps[squares.indexOf(shortest)], back: back ? 1 : 0.5, forth: forth ? 1 : 0.5 };
}

/** Parallelograms. Returns a function of the cell's number, which gives null for a cell that has no shape. */
function curvilinearShapes(centres, columns) {
  return (cell) => {
    const centre = centres[cell];
    const column = cell % columns;
    const u = stepAlong(column > 0 && centres[cell - 1], centre, column < columns - 1 && centres[cell + 1]);
    const v = stepAlong(centres[cell - columns], centre, centres[cell + columns]);
    if (!u || !v) return null;
    const [uu, uv, vv] = [dot(u.step, u.step), dot(u.step, v.step), dot(v.step, v.step)];
    const determinant = uu * vv - uv * uv;
    if (!(determinant > 1e-4 * uu * vv)) return null;
    const toU = blend(vv / determinant, u.step, -uv / determinant, v.step);
    const toV = blend(uu / determinant, v.step, -uv / determinant, u.step);
    const distance = (x, y, z) => {
      const a = toU[0] * (x - centre[0]) + toU[1] * (y - centre[1]) + toU[2] * (z - centre[2]);
      const b = toV[0] * (x - centre[0]) + toV[1] * (y - centre[1]) + toV[2] * (z - centre[2]);
      return a < -u.back || a > u.forth || b < -v.back || b > v.forth ? Infinity : a * a + b * b;
    };
    return { radius: 0.8 * Math.sqrt(uu + vv + 2 * Math.abs(uv)), distance };
  };
}

/** A k-d tree in place: the middle point of each run splits it, along the axes in turn. */
function sortIntoTree(points, begin = 0, end = points.length, axis = 0) {
  if (end - begin < 2) return points;
  const run = points.slice(begin, end).sort((a, b) => a[axis] - b[axis]);
  run.forEach((point, i) => (points[begin + i] = point));
  const middle = (begin + end) >> 1;
  sortIntoTree(points, begin, middle, (axis + 1) % 3);
  return sortIntoTree(points, middle + 1, end, (axis + 1) % 3);
}

/** The distance to the nearest but `count - 1` of the tree's points, without those at `centre` itself. */
function distanceToNeighbour(tree, centre, count) {
  const squares = new Array(count).fill(4);
  const search = (begin, end, axis) => {
    if (begin >= end) return;
    const middle = (begin + end) >> 1;
    const step = difference(centre, tree[middle]);
    const square = dot(step, step);
    if (square > 0 && square < squares[count - 1]) {
      let i = count - 1;
      for (; i > 0 && squares[i - 1] > square; i--) squares[i] = squares[i - 1];
      squares[i] = square;
    }
    const [next, isBelow] = [(axis + 1) % 3, step[axis] < 0];
    search(isBelow ? begin : middle + 1, isBelow ? middle : end, next);
    if (step[axis] ** 2 < squares[count - 1]) search(isBelow ? middle + 1 : begin, isBelow ? end : middle, next);
  };
  search(0, tree.length, 0);
  return Math.sqrt(squares[count - 1]);
}

/** Voronoi cells, cut off where a mesh ends. The radius covers the corners of triangles, squares and hexagons. */
function meshShapes(centres) {
  const tree = sortIntoTree(centres.filter(Boolean));
  const radii = centres.map((centre) => centre && 0.8 * distanceToNeighbour(tree, centre, 4));
  return (cell) => {
    const [radius, centre] = [radii[cell], centres[cell]];
    const distance = (x, y, z) => {
      const square = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2;
      return square > radius * radius ? Infinity : square;
    };
    return { radius, distance };
  };
}

/** A function from a cell's number to its shape, or null. */
function cellShapes(field) {
  const centres = indices(field.cells).map((cell) =>
    Number.isNaN(field.latitudes[cell]) ? null : unitVector(...field.centre(cell)),
  );
  const shapeOf = field.kind === "curvilinear" ? curvilinearShapes(centres, field.columns) : meshShapes(centres);
  return (cell) => centres[cell] && shapeOf(cell);
}
