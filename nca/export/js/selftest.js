// Runs the level, holds it to the checksums that Python gave, and prints the last.
// Halfway, the world goes through a save.
import { readFile } from "node:fs/promises";
import { World } from "./index.js";

const { vectors } = JSON.parse(await readFile(new URL("vectors.json", import.meta.url)));
let world = await World.level();
const start = world.tick;
for (const [index, { ticks, checksum }] of vectors.entries()) {
  if (index === vectors.length >> 1) world = await World.load(world.save());
  world.step(start + ticks - world.tick);
  if (world.checksum() !== checksum) {
    console.error(`after ${ticks} ticks: ${world.checksum()}, but Python gave ${checksum}`);
    process.exit(1);
  }
}
console.log(world.checksum());
