// What the sandbox draws over `paint`'s picture.
// An overlay is blue under its usual value, red over it, and at its strongest this ratio away.
export const OVERLAYS = { temperature: { usual: 293.15, ratio: 3 }, pressure: { usual: 101_325, ratio: 4 } };
const FAINTEST = 2000; // W: a flame grows by a cell for each factor of GROWTH over this
const GROWTH = 6;
const TALLEST = 4; // cells

export function tint(pixels, values, { usual, ratio }) {
  for (let cell = 0; cell < values.length; cell++) {
    const level = Math.log(values[cell] / usual) / Math.log(ratio);
    const strength = 0.85 * Math.sqrt(Math.min(Math.abs(level), 1));
    const grey = (1 - strength) * (pixels[4 * cell] + pixels[4 * cell + 1] + pixels[4 * cell + 2]) / 3;
    pixels[4 * cell] = grey + strength * (level > 0 ? 255 : 20);
    pixels[4 * cell + 1] = grey + strength * 70;
    pixels[4 * cell + 2] = grey + strength * (level > 0 ? 20 : 255);
  }
}

/** Fuel that burns glows. In a side view it has a tongue of flame too: yellow at its root, and red at its tip. */
export function drawFlames(pixels, world) {
  const watts = world.read("burning");
  for (let cell = 0; cell < watts.length; cell++) {
    if (!(watts[cell] > 0)) continue;
    const [x, y] = [cell % world.width, Math.floor(cell / world.width)];
    const size = Math.min(Math.max(Math.log(watts[cell] / FAINTEST) / Math.log(GROWTH), 0), TALLEST);
    const height = world.physics === "top_down" ? 0 : Math.round(size * (0.5 + 0.5 * Math.random()));
    mix(pixels, cell, [255, 110 + 70 * Math.random(), 20], 0.5 + (0.4 * size) / TALLEST);
    for (let up = 1; up <= Math.min(height, y) && !world.solid(x, y - up); up++) {
      const out = up / (height + 1);
      mix(pixels, cell - up * world.width, [255, 230 - 190 * out, 40], 1 - 0.4 * out);
    }
  }
}

function mix(pixels, cell, colour, cover) {
  for (const [index, part] of colour.entries()) pixels[4 * cell + index] += cover * (part - pixels[4 * cell + index]);
}
