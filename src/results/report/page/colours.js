// The colour scales. Signed values go from blue through white to red, which stays distinct under the common kinds of
// colour blindness. A scale has `colour(value, cell)`, `drawBar(figure, top, label)` and the `largest` magnitude.

const MISSING = [184, 184, 184];
const BLUES = [[232, 241, 247], [178, 211, 231], [106, 168, 208], [44, 115, 178], [16, 62, 120]];
const REDS = [[252, 237, 228], [247, 192, 163], [228, 126, 98], [190, 52, 52], [120, 12, 36]];
const NEUTRAL = [250, 250, 248];
const AMBERS = [NEUTRAL, [250, 226, 150], [238, 160, 70], [196, 84, 60], [120, 34, 84], [46, 18, 66]];
/** From −180° to 180°: red at 0 and blue opposite, as the signs are, and darker on one side than on the other. */
const PHASE_WHEEL = [
  [44, 115, 178], [66, 66, 156], [104, 46, 130], [160, 42, 102], [205, 65, 55],
  [232, 134, 44], [214, 192, 60], [84, 168, 130], [44, 115, 178],
];

const cssColour = (rgb) => `rgb(${rgb.join(",")})`;

function colourAlong(ramp, fraction) {
  const position = fraction * (ramp.length - 1);
  const before = Math.min(Math.floor(position), ramp.length - 2);
  return ramp[before].map((part, i) => Math.round(part + (position - before) * (ramp[before + 1][i] - part)));
}

/** The largest magnitude in a map, and the largest but for outliers. */
function magnitudesOf(values) {
  const stride = Math.ceil(values.length / 50000) | 1;
  const [low, high] = extent(values);
  const largest = Math.max(-low, high, 0);
  const sizes = values.filter((value, i) => i % stride === 0 && Math.abs(value) > 0).map(Math.abs).sort();
  return { largest, usual: Math.min(largest, 1.25 * (sizes[Math.floor(0.99 * sizes.length)] ?? largest)) };
}

/**
 * Round bands of equal width, centred on zero, for one or more maps. The outliers of a map get the end colours, and do
 * not pale all the rest.
 */
class ColourScale {
  constructor(maps) {
    const magnitudes = maps.map(magnitudesOf);
    const usual = extent(magnitudes.map((own) => own.usual))[1] || 1;
    this.largest = extent(magnitudes.map((own) => own.largest))[1];
    this.step = roundStep(usual / 16);
    this.bands = 2 * Math.ceil(usual / this.step / 2 - 1e-6); // On each side.
    this.isExceeded = this.largest > this.bands * this.step;
    const side = (ramp) => [NEUTRAL, ...indices(this.bands - 1).map((i) => colourAlong(ramp, i / (this.bands - 2)))];
    this.colours = [...side(BLUES).reverse(), ...side(REDS)];
  }

  colour(value) {
    if (Number.isNaN(value)) return MISSING;
    const band = Math.min(Math.floor(Math.abs(value) / this.step), this.bands - 1);
    return this.colours[value < 0 ? this.bands - 1 - band : this.bands + band];
  }

  drawBar(figure, top, label) {
    const range = [-this.bands * this.step, this.bands * this.step];
    drawColourBar(figure, top, label, { rows: [this.colours], range, points: [this.isExceeded, this.isExceeded] });
  }
}

/** Round bands of equal width from zero. Outliers get the last colour. */
class AmplitudeScale {
  constructor(amplitudes) {
    const { largest, usual } = magnitudesOf(amplitudes);
    this.largest = largest;
    this.step = roundStep((usual || 1) / 20);
    const bands = Math.ceil((usual || 1) / this.step - 1e-6);
    this.colours = indices(bands).map((i) => colourAlong(AMBERS, i / (bands - 1)));
  }

  colour(value) {
    if (Number.isNaN(value)) return MISSING;
    return this.colours[Math.min(Math.floor(value / this.step), this.colours.length - 1)];
  }

  drawBar(figure, top, label) {
    const limit = this.colours.length * this.step;
    const points = [false, this.largest > limit];
    drawColourBar(figure, top, label, { rows: [this.colours], range: [0, limit], points });
  }
}

/** Degrees round a wheel. Colours fade below half the largest amplitude but for outliers. */
class PhaseScale {
  largest = 180;

  constructor(amplitudes) {
    Object.assign(this, { amplitudes, full: magnitudesOf(amplitudes).usual / 2 || 1 });
  }

  static shade(degrees, strength) {
    return colourAlong([NEUTRAL, colourAlong(PHASE_WHEEL, (degrees + 180) / 360)], strength);
  }

  colour(degrees, cell) {
    return Number.isNaN(degrees) ? MISSING : PhaseScale.shade(degrees, Math.min(1, this.amplitudes[cell] / this.full));
  }

  drawBar(figure, top, label) {
    const rows = [0.3, 0.65, 1].map((strength) => indices(48).map((i) => PhaseScale.shade(7.5 * i - 176.25, strength)));
    const ticks = multiplesBetween(-180, 180, 90).map((value) => ({ value, label: `${numberText(value)}°` }));
    drawColourBar(figure, top, label, { rows, range: [-180, 180], ticks });
  }
}

/** Draws rows of colours across a figure, from `top` down, in 48 units. `points` says which ends are pointed. */
function drawColourBar(figure, top, label, { rows, range, points = [], ticks }) {
  const [width, height] = [400, 11];
  const left = (figure.width - width) / 2;
  const bar = figure.add("g", { class: "colour-bar" });
  rows.forEach((colours, row) => {
    const [band, y] = [width / colours.length, top + (row * height) / rows.length];
    colours.forEach((rgb, i) => {
      const box = { x: left + i * band, y, width: band + 0.4, height: top + height - y };
      bar.append(svg("rect", { ...box, fill: cssColour(rgb) }));
    });
  });
  const tip = (x, reach) => `${x},${top} ${x + reach},${top + height / 2} ${x},${top + height}`;
  bar.append(
    svg("polygon", { points: tip(left, points[0] ? -12 : 0), fill: cssColour(rows[0][0]) }),
    svg("polygon", { points: tip(left + width, points[1] ? 12 : 0), fill: cssColour(rows[0].at(-1)) }),
    svg("rect", { x: left, y: top, width, height, fill: "none", stroke: INK, "stroke-width": 0.6 }),
  );
  const scale = scaleFrom(range, [left, left + width]);
  for (const { value, label: text } of ticks ?? roundTicks(range, 8, { label: numberText })) {
    const x = scale(value);
    bar.append(svg("path", { d: `M${x},${top + height}v3`, stroke: INK }), textAt(x, top + height + 15, text));
  }
  bar.append(textAt(figure.width / 2, top + height + 31, label));
}
