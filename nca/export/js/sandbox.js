// The page. Materials' names are the user's own text, so they only ever go into textContent.
import { brushesFor, cellsUnder } from "./brushes.js";
import { World } from "./index.js";
import { OVERLAYS, drawFlames, tint } from "./overlays.js";

const element = (id) => document.getElementById(id);
const canvas = document.querySelector("canvas");
const FRAME_BUDGET = 20; // ms of ticks: a slow machine slows the world down, and not the brush
const strokes = new Map(); // for each finger or button that is down, its cells since the last frame
let world;
let brush;
let pointed = null;
let playing = true;
let stale = true;

function cellOf({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const scale = Math.min(box.width / world.width, box.height / world.height);
  const x = (clientX - box.left - box.width / 2) / scale + world.width / 2;
  const y = (clientY - box.top - box.height / 2) / scale + world.height / 2;
  return [Math.floor(x), Math.floor(y)];
}

function applyStrokes() {
  for (const [id, stroke] of strokes) {
    stroke.brush.apply(world, cellsUnder(world, stroke.path, element("radius").valueAsNumber));
    stroke.path = stroke.path.slice(-1);
    if (stroke.isOver) strokes.delete(id);
    stale = true;
  }
}

function draw() {
  const view = element("view").value;
  const pixels = world.paint();
  if (view in OVERLAYS) tint(pixels, world.read(view), OVERLAYS[view]);
  else if (world.fire) drawFlames(pixels, world);
  canvas.getContext("2d").putImageData(new ImageData(pixels, world.width), 0, 0);
  stale = false;
}

function describe() {
  const [x, y] = pointed ?? [-1, -1];
  if (x < 0 || x >= world.width || y < 0 || y >= world.height) return "Draw on the map.";
  const celsius = (world.temperature(x, y) - 273.15).toFixed(0);
  const pressure = world.solid(x, y) ? "" : `, ${(world.pressure(x, y) / 1000).toFixed(0)} kPa`;
  return `${world.materialAt(x, y) ?? "vacuum"}, ${celsius} °C${pressure}`;
}

function addBrushes(brushes) {
  for (const own of brushes) {
    const button = element("brushes").appendChild(document.createElement("button"));
    button.textContent = own.name;
    button.style.borderLeftColor = own.colour;
    button.onclick = () => {
      brush = own;
      for (const other of element("brushes").children) other.setAttribute("aria-pressed", other === button);
    };
    if (!brush || own.name === "water") button.click();
  }
}

function listen(start, eraser) {
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    strokes.set(event.pointerId, { brush: event.button === 2 ? eraser : brush, path: [(pointed = cellOf(event))] });
  };
  canvas.onpointermove = (event) => {
    pointed = cellOf(event);
    strokes.get(event.pointerId)?.path.push(pointed);
  };
  canvas.onlostpointercapture = (event) => Object.assign(strokes.get(event.pointerId) ?? {}, { isOver: true });
  element("view").onchange = draw;
  element("play").onclick = () => {
    playing = !playing;
    element("play").textContent = playing ? "Pause" : "Play";
  };
  element("restart").onclick = async () => {
    world = await World.load(start);
    stale = true;
  };
}

async function main() {
  world = await World.level();
  Object.assign(canvas, { width: world.width, height: world.height });
  if (world.physics === "classic") element("speed").value = 4; // its water is thick
  const brushes = brushesFor(world);
  addBrushes(brushes);
  listen(world.save(), brushes[0]);
  for (let before = performance.now(), owed = 0; ; owed %= 1) {
    await new Promise(requestAnimationFrame);
    const now = performance.now();
    if (playing) owed += ((now - before) / 1000) * world.ticksPerSecond * element("speed").valueAsNumber;
    before = now;
    for (; owed >= 1 && performance.now() - now < FRAME_BUDGET; owed--) {
      world.step();
      stale ||= world.awakeTiles > 0;
    }
    applyStrokes();
    if (stale) draw();
    element("status").textContent = `Tick ${world.tick}. ${describe()}`;
  }
}

main().catch((error) => {
  element("status").textContent = error.message;
  throw error;
});
