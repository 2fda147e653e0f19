// Plays the moves on its input, and prints its answers. __init__.py describes both.
import { readFileSync } from "node:fs";
import { NcaError, World } from "./index.js";

let world = await World.level();
let pocket;
const names = world.materials.map(({ name }) => name);
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const parsed = (word) => (word === "None" ? undefined : word.includes(",") ? word.split(",").map(Number) : isNaN(word) ? word : +word);
const kept = (parcel) => ((pocket = pocket?.plus(parcel) ?? parcel), parcel);
const numbers = (value) => value?.words?.() ?? (typeof value === "object" ? [...value].flatMap(numbers) : value ?? []);

const moves = {
  dig: (x, y) => kept(world.dig(x, y)),
  take: (...values) => kept(world.take(...values)),
  put: (x, y) => (pocket = world.put(x, y, pocket ?? world.take(0, 0, 0))),
  many: (move, ...values) => world[`${camel(move)}Cells`](...values),
  open_edge(side, gas, pascals, kelvin, wind) {
    world.openEdge(side, { [gas]: pascals }, kelvin);
    world.setWind(side, wind);
  },
  watch: (x, y, quantity, isAbove, level) => world.watch(x, y, quantity, isAbove ? { above: level } : { below: level }),
  events: () => world.events().map(({ tick, watch, x, y, value }) => [tick, watch, x, y, value]),
  reload: async () => (world = await World.load(world.save())).tick,
  fixtures: () => [
    world.doors().map(([x, y]) => [x, y, +world.isDoorOpen(x, y)]),
    world.sources().map((number) => [number, world.sourceTotal(number)]),
  ],
  cell: (x, y) => [
    ...[world.cell(x, y).mass(), world.mass(x, y, "water"), world.temperature(x, y), world.pressure(x, y)],
    ...[world.burning(x, y), names.indexOf(world.materialAt(x, y)), names.indexOf(world.solid(x, y))],
  ],
  read(quantity, x, y, width, height) {
    const region = { x, y, width, height };
    return [world.readDoubles(quantity, region), world.read(quantity, region), world.value(x, y, quantity)];
  },
  plane: (x, y, name, value) => (world.setPlane(x, y, name, value), world.planeValue(x, y, name)),
  room(x, y) {
    const { volume, gasVolume, pressure, temperature, masses, gases } = world.room(x, y) ?? {};
    return volume && [volume, gasVolume, pressure, temperature, masses.water ?? 0, gases.steam ?? 0, world.roomCells(x, y)];
  },
  rooms: () => [world.rooms().map((r) => [r.x, r.y, r.width, r.height, r.firstX, r.cells]), world.roomLabels()],
  books: (cause) => [world.totals(), world.ledger(), world.ledger(cause)].map((x) => [...names, "energy"].map((name) => x[name] ?? 0)),
};

for (const line of readFileSync(0, "utf8").split("\n")) {
  const [move, ...values] = line.split(" ").map(parsed);
  let found;
  try {
    found = numbers([await (moves[move] ?? world[camel(move)]).apply(world, values)]);
  } catch (error) {
    if (!(error instanceof NcaError)) throw error;
    found = ["refused"];
  }
  console.log([...found, world.checksum()].join(" "));
}
