// What the sandbox paints with. Each brush is given the cells under it, once in each frame.
const PHASES = ["liquid", "powder", "solid", "gas"];
const FULL_ENOUGH = 0.9; // a cell with this much of the paint is left alone
const WARMING = 30_000; // J for each kg
const [COLDEST, HOTTEST] = [100, 2500]; // K
const LIFT = 0.05; // m

function warm(world, cells, sign) {
  for (const [x, y] of cells) {
    const kelvin = world.temperature(x, y);
    if (sign > 0 ? kelvin < HOTTEST : kelvin > COLDEST) world.addHeat(x, y, sign * WARMING * world.cell(x, y).mass());
  }
}

// The air stays, or holding the brush would pump the map empty.
function dig(world, cells) {
  world.digCells(cells.filter(([x, y]) => world.solid(x, y) || world.value(x, y, "fill") > 0.01));
}

function build(world, cells, { name, startTemperature }) {
  const others = cells.filter(([x, y]) => world.solid(x, y) !== name);
  dig(world, others);
  try {
    world.buildCells(others, name, startTemperature);
  } catch (error) {
    if (error.status !== "no_room" && error.status !== "occupied") throw error;
    world.digCells(others);
    world.buildCells(others, name, startTemperature);
  }
}

function pour(world, cells, { name, phase, fullMass, startTemperature }) {
  const lies = world.headroom > 0 && phase !== "gas"; // seen from above: under the gas, a metre deep
  const kg = lies ? fullMass / Math.max(world.headroom, 2) : fullMass;
  const chosen = cells.filter(([x, y]) => !world.solid(x, y) && world.mass(x, y, name) < FULL_ENOUGH * kg);
  if (!lies) {
    // Building there first pushes the air aside, which digging would use up.
    const wall = world.materials.find((material) => material.phase === "solid");
    if (wall && phase !== "gas") build(world, chosen, wall);
    world.digCells(chosen);
  }
  for (const [x, y] of chosen) world.add(x, y, name, kg - world.mass(x, y, name), startTemperature);
}

/** Each has a name, a colour, and what it does. */
export function brushesFor({ materials, physics, fire }) {
  const tools = [
    ["Dig", "#000", dig],
    ["Heat", "#f63", (world, cells) => warm(world, cells, 1)],
    ["Cool", "#6cf", (world, cells) => warm(world, cells, -1)],
  ];
  if (fire) tools.push(["Match", "#fc3", (world, cells) => world.igniteCells(cells)]);
  if (physics === "top_down") {
    tools.push(["Raise", "#cb8", (world, cells) => world.raiseGroundCells(cells, LIFT)]);
    tools.push(["Lower", "#653", (world, cells) => world.raiseGroundCells(cells, -LIFT)]);
  }
  const paints = materials
    .filter(({ name, isCarried }) => isCarried && !name.endsWith("_rubble"))
    .sort((a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase))
    .map((material) => [
      material.name.replaceAll("_", " "),
      `#${material.colour.toString(16).padStart(6, "0")}`,
      (world, cells) => (material.phase === "solid" ? build : pour)(world, cells, material),
    ]);
  return [...tools, ...paints].map(([name, colour, apply]) => ({ name, colour, apply }));
}

/** The cells of the map within `radius` of a path, once each. */
export function cellsUnder({ width, height }, path, radius) {
  const cells = new Map();
  for (const [index, [toX, toY]] of path.entries()) {
    const [fromX, fromY] = path[Math.max(index - 1, 0)];
    const steps = Math.max(Math.abs(toX - fromX), Math.abs(toY - fromY), 1);
    for (let step = 1; step <= steps; step++) {
      const middleX = Math.round(fromX + ((toX - fromX) * step) / steps);
      const middleY = Math.round(fromY + ((toY - fromY) * step) / steps);
      for (let y = Math.max(middleY - radius, 0); y <= Math.min(middleY + radius, height - 1); y++) {
        for (let x = Math.max(middleX - radius, 0); x <= Math.min(middleX + radius, width - 1); x++) {
          if ((x - middleX) ** 2 + (y - middleY) ** 2 <= radius * (radius + 1)) cells.set(y * width + x, [x, y]);
        }
      }
    }
  }
  return [...cells.values()];
}
