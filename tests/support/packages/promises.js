// What the package promises besides Python's answers.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Parcel, World, useWasm } from "./index.js";

const world = await World.fromText(Array(300).fill("#~_*".repeat(100)).join("\n"));
const start = world.checksum();

// Views share the world's memory, and outlive other reads, saves, edits and worlds.
const kelvin = world.read("temperature");
const pixels = world.paint();
for (const quantity of ["pressure", "water", "steam", "gas", "fill", "velocity_x"]) world.readDoubles(quantity);
const copy = await World.load(world.save());
world.rooms();
assert.equal(kelvin.buffer, pixels.buffer);
assert.equal(kelvin.length, 400 * 300);
assert.equal(world.read("temperature").byteOffset, kelvin.byteOffset);
assert.equal(kelvin[401], Math.fround(world.temperature(1, 1)));

const { colour } = world.materials.find(({ name }) => name === "ice");
assert.deepEqual([...pixels.subarray(12, 16)], [colour >> 16, (colour >> 8) & 255, colour & 255, 255]);
assert.deepEqual(world.paint({ x: 2, y: 5, width: 3, height: 1 }), pixels.subarray(4 * 2002, 4 * 2005));

for (const [call, message] of [
  [() => world.dig(1.5, 0), /x must be a 32-bit integer, not 1.5/],
  [() => world.dig(1), /y must be .* not undefined/],
  [() => world.dig(2 ** 32, 0), /x must be/],
  [() => world.dig(400, 0), /outside the map/],
  [() => world.add(1, 0, "water", "5"), /kg must be a number, not "5"/],
  [() => world.add(1, 0, "watr", 5), /no material "watr"/],
  [() => world.read("constructor"), /no material "constructor"/],
  [() => world.read("water", { x: 399, width: 2 }), /outside the map/],
  [() => world.digCells([[1, 0], [2]]), /cells must be/],
  [() => world.digCells([1, 0, 2, 0.5]), /cells must be/],
  [() => world.digCells([1, 0, -1, 0]), /outside the map/],
  [() => world.put(1, 0, {}), /a parcel comes from/],
  [() => world.cell(1, 0).mass("watr"), /no material "watr"/],
  [() => new Parcel(world.materials, [1n]), /words, not 1/],
  [() => world.closeEdge("up"), /choose from top, bottom/],
  [() => world.openEdge("top", "steam"), /pascals by gas/],
  [() => world.watch(1, 0, "water"), /give a level/],
  [() => world.step(-1), /0 or more/],
  [() => new World(3, 3), /World.level/],
]) assert.throws(call, message);
assert.equal(world.checksum(), start);
await assert.rejects(World.load(world.save().subarray(4)), { status: "bad_save" });
await assert.rejects(World.load(readFileSync("world.bin.gz").subarray(0, 99)), { status: "bad_save" });
await assert.rejects(World.create(0, 1), { status: "bad_number" });

assert.equal(world.changedTiles().reduce((cells, { width, height }) => cells + width * height, 0), 400 * 300);
world.digCells(world.roomCells(41, 17).subarray(0, 2));
assert.deepEqual(world.changedTiles(), [{ x: 32, y: 0, width: 32, height: 16 }]);
assert.equal(copy.checksum(), start);

const water = world.cell(1, 0);
assert.deepEqual(new Parcel(world.materials, water.words()), water);
assert.deepEqual([water.mass("liquid"), water.mass("gas")], [world.mass(1, 0, "water"), world.mass(1, 0, "air")]);
assert.equal((await World.load("world.bin.gz")).checksum(), (await World.level()).checksum());

useWasm(new URL("nowhere.wasm", import.meta.url));
await assert.rejects(World.create(1, 1), /build.sh/);
useWasm(readFileSync(new URL("nca.wasm", import.meta.url)));
assert.equal((await World.create(3, 2)).width, 3);
