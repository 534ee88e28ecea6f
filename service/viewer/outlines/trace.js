// Traces a mask's edge as an outline. The outline runs between pixel centres, so filling it gives the same mask.

const SMOOTHING = 3; // Each point is averaged with this many on either side.
const MAX_SHIFT = 0.45; // In pixels. At 0.5, a point would reach a pixel's centre and change the mask.

/** Lists the midpoints of the pixel sides along the edge, clockwise from the top side of the pixel at `start`. */
function follow(isInside, start) {
  const sides = [];
  let [x, y] = start;
  let [dx, dy] = [1, 0];
  do {
    sides.push([x + dx / 2, y + dy / 2]);
    [x, y] = [x + dx, y + dy];
    const isInsideAheadRight = isInside(x + (dx - dy) / 2, y + (dy + dx) / 2);
    const isInsideAheadLeft = isInside(x + (dx + dy) / 2, y + (dy - dx) / 2);
    if (!isInsideAheadRight) [dx, dy] = [-dy, dx]; // Turn right.
    else if (isInsideAheadLeft) [dx, dy] = [dy, -dx]; // Turn left.
  } while (x !== start[0] || y !== start[1] || dx !== 1);
  return sides;
}

/** The sides of the longest edge in a mask, starting in the middle of its top row. */
function longestEdge(isInside, width, height) {
  const seen = new Set();
  let longest = [];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      if (!isInside(x, y) || isInside(x, y - 1) || seen.has(`${x + 0.5},${y}`)) continue;
      const sides = follow(isInside, [x, y]);
      for (const side of sides) seen.add(String(side));
      if (sides.length > longest.length) longest = sides;
    }
  }
  const middleOfTop = Math.floor(longest.findIndex(([, y]) => y !== longest[0][1]) / 2);
  return [...longest.slice(middleOfTop), ...longest.slice(0, middleOfTop)];
}

/** Smooths the pixel steps. A point moves only along the line between the two pixel centres that it separates. */
function smoothed(sides, axis, offset) {
  return Float32Array.from(sides, (side, at) => {
    if (!Number.isInteger(side[axis])) return offset + side[axis];
    let sum = 0;
    for (let step = -SMOOTHING; step <= SMOOTHING; step++) sum += sides.at((at + step) % sides.length)[axis];
    return offset + Math.min(Math.max(sum / (2 * SMOOTHING + 1), side[axis] - MAX_SHIFT), side[axis] + MAX_SHIFT);
  });
}

export async function trace(mask, { x: left, y: top, width, height }) {
  const bitmap = await createImageBitmap(mask, left, top, width, height);
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const { data } = context.getImageData(0, 0, width, height);
  const isInside = (x, y) => x >= 0 && x < width && data[4 * (Math.floor(y) * width + Math.floor(x))] > 127;
  const sides = longestEdge(isInside, width, height);
  return { xs: smoothed(sides, 0, left), ys: smoothed(sides, 1, top) };
}

/** Traces a reply's disc, and its cup if it has one. Returns undefined if it has no disc. */
export async function traceOutlines({ numbers: { disc_cup: found }, masks }) {
  if (!found) return undefined;
  return { disc: await trace(masks.disc, found.disc), ...(found.cup && { cup: await trace(masks.cup, found.cup) }) };
}
