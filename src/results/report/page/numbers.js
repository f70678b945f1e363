// Ranges, round numbers, and numbers as text.

const DEGREE = Math.PI / 180;

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const modulo = (value, period) => value - period * Math.floor(value / period);
const indices = (count) => Array.from({ length: count }, (_, i) => i);
const sumOfFirst = (values, count) => values.slice(0, count).reduce((sum, value) => sum + value);

/** The least and the greatest of the values that are not NaN. */
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** The cell between ascending edges that holds a value, or -1. */
function cellBetween(edges, value) {
  let [low, high] = [0, edges.length - 1];
  if (!(value >= edges[low] && value <= edges[high])) return -1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (value < edges[middle]) high = middle;
    else low = middle;
  }
  return low;
}

/** The least of 1, 2 or 5 times a power of ten that is no smaller than `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

function multiplesBetween(low, high, step) {
  const first = Math.ceil(low / step - 1e-6);
  return indices(Math.floor(high / step + 1e-6) - first + 1).map((i) => (first + i) * step);
}

/** At most about `count` round values within a range that may run either way. */
function roundTicks(range, count, { leastStep = 0, label = (value) => numberText(value, 9) } = {}) {
  const [low, high] = extent(range);
  const values = high > low ? multiplesBetween(low, high, roundStep(Math.max((high - low) / count, leastStep))) : [low];
  return values.map((value) => ({ value, label: label(value) }));
}

function numberText(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 10 ** Math.max(5, digits - 2));
  return (isPlain ? String(rounded) : rounded.toExponential().replace("e+", "e")).replaceAll("-", "−");
}

const percentText = (fraction) => `${(100 * fraction).toFixed(fraction < 0.01 ? 2 : 1)}%`;
const shareText = (fraction) => (fraction === null ? "unknown" : percentText(fraction));
const correlationText = (value) => (value === null ? "none" : value.toFixed(2).replace("-", "−"));
const pText = (p) => numberText(p ?? NaN, 2);
const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const withUnits = (name, units) => (units && units !== "1" ? `${name} (${units})` : name);

function latitudeText(degrees, decimals = 3) {
  const size = Number(Math.abs(degrees).toFixed(decimals));
  return `${size}°${size === 0 ? "" : degrees > 0 ? "N" : "S"}`;
}

function longitudeText(degrees, decimals = 3) {
  const east = modulo(degrees + 180, 360) - 180;
  const size = Number(Math.abs(east).toFixed(decimals));
  return `${size}°${size % 180 === 0 ? "" : east > 0 ? "E" : "W"}`;
}

/** Ticks for an axis of the data, of which at most about `count` lie in the range. */
function axisTicks(role, range, count) {
  const label = { latitude: latitudeText, longitude: longitudeText }[role];
  if (!label) return roundTicks(range, count, { leastStep: role === "index" ? 1 : 0 });
  const [low, high] = extent(range);
  const least = (high - low) / count;
  const step = least > 10 ? [15, 20, 30, 60, 90, 180].find((degrees) => degrees >= least) : roundStep(least);
  return multiplesBetween(low, high, step).map((value) => ({ value, label: label(value) }));
}
