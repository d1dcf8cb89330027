// The map as territories: connected cells of one category, with their outlines and centres.

const SIDES = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
]; // Top, right, bottom, left.

function neighbours({ rows, cols }, cell) {
  const [col, row] = [cell % cols, Math.floor(cell / cols)];
  return SIDES.map(([across, down]) => {
    const [x, y] = [col + across, row + down];
    return x < 0 || y < 0 || x >= cols || y >= rows ? null : y * cols + x;
  });
}

/** An empty cell inside a category counts as part of it, or each hole would have a border. */
function owners(map) {
  return map.categories.map((id, cell) => {
    if (id != null || map.counts[cell]) return id;
    const around = neighbours(map, cell).map((other) => map.categories[other] ?? null);
    const votes = (one) => around.filter((other) => other === one).length;
    return around.find((one) => one !== null && votes(one) >= 3) ?? null;
  });
}

function describe(map, id, cells) {
  const points = cells.map((cell) => [(cell % map.cols) + 0.5, Math.floor(cell / map.cols) + 0.5]);
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return { id, points, centre: [mean(0), mean(1)] };
}

/**
 * Returns `regions` (largest first), `regionOf` each cell, and each cell's `edges`:
 * a bit for each side, clockwise from the top, on which it meets another category.
 */
export function findRegions(map) {
  const owner = owners(map);
  const regionOf = Array(owner.length).fill(null);
  const edges = new Uint8Array(owner.length);
  const regions = [];
  owner.forEach((id, start) => {
    if (id == null || regionOf[start]) return;
    const region = (regionOf[start] = {});
    const cells = [start];
    for (const cell of cells) {
      neighbours(map, cell).forEach((other, side) => {
        if (other === null || owner[other] !== id) edges[cell] |= 1 << side;
        else if (!regionOf[other]) {
          regionOf[other] = region;
          cells.push(other);
        }
      });
    }
    regions.push(Object.assign(region, describe(map, id, cells)));
  });
  regions.sort((a, b) => b.points.length - a.points.length);
  return { regions, regionOf, edges };
}
