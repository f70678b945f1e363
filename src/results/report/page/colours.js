// The colour scale: blue through white to red, which stays distinct under the common kinds of colour blindness.

const MISSING = [184, 184, 184];
const BLUES = [[232, 241, 247], [178, 211, 231], [106, 168, 208], [44, 115, 178], [16, 62, 120]];
const REDS = [[252, 237, 228], [247, 192, 163], [228, 126, 98], [190, 52, 52], [120, 12, 36]];
const NEUTRAL = [250, 250, 248];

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

  /** Draws the bar across a figure, with its top at `top`. It takes 48 units. */
  drawBar(figure, top, label) {
    const [width, height] = [400, 11];
    const left = (figure.width - width) / 2;
    const band = width / this.colours.length;
    const bar = figure.add("g", { class: "colour-bar" });
    this.colours.forEach((rgb, i) => {
      bar.append(svg("rect", { x: left + i * band, y: top, width: band + 0.4, height, fill: cssColour(rgb) }));
    });
    const point = this.isExceeded ? 12 : 0;
    const tip = (x, reach) => `${x},${top} ${x + reach},${top + height / 2} ${x},${top + height}`;
    bar.append(
      svg("polygon", { points: tip(left, -point), fill: cssColour(this.colours[0]) }),
      svg("polygon", { points: tip(left + width, point), fill: cssColour(this.colours.at(-1)) }),
      svg("rect", { x: left, y: top, width, height, fill: "none", stroke: INK, "stroke-width": 0.6 }),
    );
    const limit = this.bands * this.step;
    for (const { value, label: text } of roundTicks([-limit, limit], 8, { label: numberText })) {
      const x = left + (width * (value + limit)) / (2 * limit);
      bar.append(svg("path", { d: `M${x},${top + height}v3`, stroke: INK }), textAt(x, top + height + 15, text));
    }
    bar.append(textAt(figure.width / 2, top + height + 31, label));
  }
}
