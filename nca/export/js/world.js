// index.d.ts describes each call.
import { ENUMS, NUMBERS, TABLE } from "./declarations.js";
import { Native, NcaError, bytesOf, nameOf } from "./native.js";
import { Parcel } from "./parcel.js";

const { none: NONE, materials: MATERIALS, room_temperature: ROOM } = NUMBERS;
const SELECTORS = { gas: NUMBERS.any_gas, liquid: NUMBERS.any_liquid };
const BY_NAME = new Map([...Object.entries(SELECTORS), ...TABLE.names.map((name, number) => [name, number])]);
const PARCEL_WORDS = MATERIALS + 1;
const ROOM_BYTES = 56;
const EVENT_BYTES = 32;
// Room to spare for views, saves and fixtures. Pages that are never touched cost nothing.
const SPARE_FOR_A_CELL = 160;
const SPARE = 8 << 20;

function chosen(what, members, name) {
  if (Object.hasOwn(members, name)) return members[name];
  throw new TypeError(`there is no ${what} ${JSON.stringify(name)}: choose from ${Object.keys(members).join(", ")}`);
}

async function unzipped(bytes) {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  const whole = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  return new Uint8Array(await whole.arrayBuffer().catch(() => {
    throw new NcaError("bad_save", "the save's gzip is damaged");
  }));
}

const groups = (view, size) =>
  Array.from({ length: view.length / size }, (_, index) => view.subarray(size * index, size * (index + 1)));

/** Each world has a WebAssembly memory of its own, which goes when the world does. */
export class World {
  #native;
  #handle;

  static level() {
    return World.load(new URL("./world.bin.gz", import.meta.url));
  }

  static async load(source) {
    return World.#fromBytes("nca_load", await unzipped(await bytesOf(source)));
  }

  static async fromText(text) {
    return World.#fromBytes("nca_from_text", new TextEncoder().encode(text));
  }

  static async create(width, height) {
    return new World(await Native.create(), "nca_create", width, height);
  }

  static async #fromBytes(call, bytes) {
    const native = await Native.create();
    return new World(native, call, native.given("save", Uint8Array, bytes), bytes.length);
  }

  constructor(native, call, ...values) {
    if (!(native instanceof Native)) throw new TypeError("make a world with World.level, load, fromText or create");
    if (native.call("nca_material_count") !== MATERIALS) throw new NcaError("other_table", "nca.wasm is of another export: run build.sh again");
    this.#native = native;
    this.#handle = this.#result(Uint32Array, (made) => native.call(call, ...values, made));
    this.width = this.#call("nca_width");
    this.height = this.#call("nca_height");
    this.physics = nameOf(ENUMS.physics_kind, native.call("nca_physics"));
    this.fire = this.#planeNumber("fire.flame") !== NONE;
    this.cellSize = native.call("nca_cell_size");
    this.headroom = native.call("nca_headroom");
    this.ticksPerSecond = NUMBERS.ticks_per_second;
    this.joules = native.call("nca_quantum", MATERIALS);
    this.materials = TABLE.names.map((name, number) => ({
      name,
      phase: nameOf(ENUMS.phase, native.call("nca_material_phase", number)),
      colour: native.call("nca_material_colour", number),
      quantum: native.call("nca_quantum", number),
      fullMass: native.call("nca_full_mass", number),
      isCarried: Boolean(native.call("nca_carries", number)),
      startTemperature: TABLE.start_temperatures[number],
    }));
    native.release("save");
    native.growBy(SPARE + SPARE_FOR_A_CELL * this.width * this.height);
  }

  save() {
    const size = this.#call("nca_save", 0, 0) >>> 0;
    const bytes = this.#native.filled("save", Uint8Array, size, (to) => this.#call("nca_save", to, size)).slice();
    this.#native.release("save");
    return bytes;
  }

  step(ticks = 1) {
    if (ticks < 0) throw new NcaError("bad_number", `ticks must be 0 or more, not ${ticks}`);
    this.#call("nca_step", ticks);
  }

  get tick() { return Number(this.#call("nca_tick")); }
  get awakeTiles() { return this.#call("nca_awake_tiles"); }
  checksum() { return BigInt.asUintN(64, this.#call("nca_checksum")).toString(16).padStart(16, "0"); }

  // Edits

  dig(x, y) { return this.#parcels(1, "nca_dig", x, y)[0]; }
  build(x, y, solid, kelvin = ROOM) { this.#call("nca_build", x, y, this.#material(solid), kelvin); }
  take(x, y, kg, material) { return this.#parcels(1, "nca_take", x, y, kg, this.#optional(material))[0]; }
  add(x, y, material, kg, kelvin = ROOM) { return this.#amount("nca_add", x, y, this.#material(material), kg, kelvin); }
  remove(x, y, material, kg) { return this.#amount("nca_remove", x, y, this.#material(material), kg); }
  pump(x, y, toX, toY, material, kg) { return this.#amount("nca_pump", x, y, toX, toY, this.#material(material), kg); }
  addHeat(x, y, joules) { return this.#amount("nca_add_heat", x, y, joules); }
  push(x, y, px, py) { this.#call("nca_push", x, y, px, py); }
  raiseGround(x, y, metres) { this.#call("nca_raise_ground", x, y, metres); }
  ignite(x, y) { this.#call("nca_ignite", x, y); }

  put(x, y, parcel) {
    if (!(parcel instanceof Parcel)) throw new TypeError("a parcel comes from dig, take or cell");
    return this.#parcels(1, "nca_put", x, y, this.#native.given("parcel", BigInt64Array, parcel.words()))[0];
  }

  digCells(cells) {
    const list = this.#cells(cells);
    return this.#parcels(list[1], "nca_dig_cells", ...list);
  }

  takeCells(cells, kg, material) {
    const list = this.#cells(cells);
    return this.#parcels(list[1], "nca_take_cells", ...list, kg, this.#optional(material));
  }

  buildCells(cells, solid, kelvin = ROOM) { this.#call("nca_build_cells", ...this.#cells(cells), this.#material(solid), kelvin); }
  addCells(cells, material, kg, kelvin = ROOM) { return this.#amounts("nca_add_cells", cells, this.#material(material), kg, kelvin); }
  removeCells(cells, material, kg) { return this.#amounts("nca_remove_cells", cells, this.#material(material), kg); }
  addHeatCells(cells, joules) { return this.#amounts("nca_add_heat_cells", cells, joules); }
  pushCells(cells, px, py) { this.#call("nca_push_cells", ...this.#cells(cells), px, py); }
  raiseGroundCells(cells, metres) { this.#call("nca_raise_ground_cells", ...this.#cells(cells), metres); }
  igniteCells(cells) { this.#call("nca_ignite_cells", ...this.#cells(cells)); }

  // Fixtures

  addDoor(x, y, solid) { this.#call("nca_add_door", x, y, this.#optional(solid)); }
  setDoor(x, y, open) { this.#call("nca_set_door", x, y, open ? 1 : 0); }
  isDoorOpen(x, y) { return [false, true][this.#call("nca_door", x, y)] ?? null; }
  doors() { return groups(this.#listed("result", 2, "nca_doors"), 2).map((cell) => [...cell]); }

  addSource(x, y, material, rate, kelvin = ROOM) { return this.#number("nca_add_source", x, y, this.#material(material), rate, kelvin); }
  addDrain(x, y, material, rate) { return this.#number("nca_add_drain", x, y, this.#material(material), rate); }
  addPump(x, y, toX, toY, material, rate) { return this.#number("nca_add_pump", x, y, toX, toY, this.#material(material), rate); }
  addHeater(x, y, watts) { return this.#number("nca_add_heater", x, y, watts); }
  setRate(number, rate) { this.#call("nca_set_rate", number, rate); }
  removeSource(number) { this.#call("nca_remove_source", number); }
  sourceTotal(number) { return this.#amount("nca_source_total", number); }
  sources() { return [...this.#listed("result", 1, "nca_sources")]; }

  openEdge(side, pascals = {}, kelvin = ROOM) {
    if (typeof pascals !== "object") throw new TypeError("give pascals by gas, such as { air: 101325 }");
    const each = new Float64Array(MATERIALS);
    for (const [gas, pressure] of Object.entries(pascals)) {
      if (this.#material(gas) < 0) throw new NcaError("bad_material", `name one gas, not "${gas}"`);
      each[this.#material(gas)] = pressure;
    }
    this.#call("nca_open_edge", chosen("side", ENUMS.side, side), this.#native.given("pascals", Float64Array, each), kelvin);
  }

  setWind(side, speed) { this.#call("nca_set_wind", chosen("side", ENUMS.side, side), speed); }
  closeEdge(side) { this.#call("nca_close_edge", chosen("side", ENUMS.side, side)); }

  // Reads

  cell(x, y) { return this.#parcels(1, "nca_cell", x, y)[0]; }
  mass(x, y, material) { return this.#call("nca_mass", x, y, this.#material(material)); }
  temperature(x, y) { return this.#call("nca_temperature", x, y); }
  pressure(x, y) { return this.#call("nca_pressure", x, y); }
  burning(x, y) { return this.value(x, y, "burning"); }
  solid(x, y) { return this.materials[this.#call("nca_solid", x, y)]?.name ?? null; }
  materialAt(x, y) { return this.materials[this.#call("nca_material_at", x, y)]?.name ?? null; }
  value(x, y, quantity) { return this.#call("nca_value", x, y, this.#quantity(quantity)); }

  read(quantity, region) { return this.#rectangle("nca_read_floats", Float32Array, 1, region, this.#quantity(quantity)); }
  readDoubles(quantity, region) { return this.#rectangle("nca_read", Float64Array, 1, region, this.#quantity(quantity)); }

  paint(region) {
    if (region) return this.#rectangle("nca_paint_rectangle", Uint8ClampedArray, 4, region);
    return this.#native.filled("pixels", Uint8ClampedArray, 4 * this.width * this.height, (to) => this.#call("nca_paint", to));
  }

  changedTiles(kelvin = Infinity) {
    const most = Math.ceil(this.width / NUMBERS.tile_width) * Math.ceil(this.height / NUMBERS.tile_height);
    const words = this.#native.buffer("result", Int32Array, 4 * most);
    const count = this.#call("nca_changed_tiles", kelvin, words.byteOffset, most);
    return groups(words.subarray(0, 4 * count), 4).map(([x, y, width, height]) => ({ x, y, width, height }));
  }

  room(x, y) {
    if (this.solid(x, y)) return null;
    const bytes = this.#native.filled("result", Uint8Array, ROOM_BYTES + 16 * MATERIALS, (to) =>
      this.#call("nca_room_at", x, y, to, to + ROOM_BYTES, to + ROOM_BYTES + 8 * MATERIALS));
    const shares = new Float64Array(bytes.buffer, bytes.byteOffset + ROOM_BYTES, 2 * MATERIALS);
    const [masses, gases] = groups(shares, MATERIALS).map((values) => this.#byName(values));
    return { ...roomIn(bytes), masses, gases };
  }

  rooms() {
    const count = this.#call("nca_rooms", 0, 0, 0);
    const bytes = this.#native.filled("result", Uint8Array, ROOM_BYTES * count, (to) => this.#call("nca_rooms", to, count, 0));
    return groups(bytes, ROOM_BYTES).map(roomIn);
  }

  roomCells(x, y) { return this.#listed("room", 2, "nca_room_cells", x, y); }
  roomLabels() { return this.#native.filled("labels", Int32Array, this.width * this.height, (to) => this.#call("nca_rooms", 0, 0, to)); }

  watch(x, y, quantity, { above, below } = {}) {
    if ((above === undefined) === (below === undefined)) throw new TypeError("give a level: { above } or { below }");
    return this.#number("nca_watch", x, y, this.#quantity(quantity), above === undefined ? 0 : 1, above ?? below);
  }

  unwatch(number) { this.#call("nca_unwatch", number); }

  events() {
    const found = [];
    const { buffer, byteOffset } = this.#native.buffer("result", Uint8Array, EVENT_BYTES);
    const event = new DataView(buffer, byteOffset);
    while (this.#call("nca_events", byteOffset, 1)) {
      const [watch, x, y, number] = new Int32Array(buffer, byteOffset + 16, 4);
      const quantity = this.materials[number]?.name ?? nameOf({ ...ENUMS.quantity, ...SELECTORS }, number);
      found.push({ tick: Number(event.getBigInt64(0, true)), watch, x, y, quantity, value: event.getFloat64(8, true) });
    }
    return found;
  }

  planeValue(x, y, plane) { return this.#call("nca_plane_value", x, y, this.#plane(plane)); }
  setPlane(x, y, plane, value) { this.#call("nca_set_plane", x, y, this.#plane(plane), value); }

  totals() { return this.#totals("nca_totals"); }
  ledger(cause = "anything") { return this.#totals("nca_ledger", chosen("cause", ENUMS.cause, cause)); }

  // Arguments and results

  #call(name, ...values) { return this.#native.call(name, this.#handle, ...values); }
  #result(Type, fill) { return this.#native.filled("result", Type, 1, fill)[0]; }
  #amount(name, ...values) { return this.#result(Float64Array, (to) => this.#call(name, ...values, to)); }
  #number(name, ...values) { return this.#result(Int32Array, (to) => this.#call(name, ...values, to)); }
  #optional(material) { return material === undefined || material === null ? NONE : this.#material(material); }
  #quantity(name) { return Object.hasOwn(ENUMS.quantity, name) ? ENUMS.quantity[name] : this.#material(name); }

  #material(name) {
    if (!BY_NAME.has(name)) throw new NcaError("bad_material", `there is no material ${JSON.stringify(name)}`);
    return BY_NAME.get(name);
  }

  #planeNumber(name) {
    return this.#native.call("nca_plane", this.#native.given("name", Uint8Array, new TextEncoder().encode(`${name}\0`)));
  }

  #plane(name) {
    const number = this.#planeNumber(name);
    if (number === NONE) throw new NcaError("not_found", `there is no plane ${JSON.stringify(name)}`);
    return number;
  }

  /** The pointer to some cells, and how many they are. */
  #cells(cells) {
    const flat = Array.isArray(cells) ? cells.flat() : cells;
    if (!(flat?.length % 2 === 0 && flat.every?.((number) => number === (number | 0)))) {
      throw new TypeError("cells must be whole numbers: [[x, y], ...] or [x, y, x, y, ...]");
    }
    // They may be a view of this memory, which making room for them could empty.
    return [this.#native.given("cells", Int32Array, flat.slice()), flat.length / 2];
  }

  #amounts(name, cells, ...values) {
    const list = this.#cells(cells);
    return this.#native.filled("result", Float64Array, list[1], (to) => this.#call(name, ...list, ...values, to)).slice();
  }

  #parcels(count, name, ...values) {
    const words = this.#native.filled("result", BigInt64Array, count * PARCEL_WORDS, (to) => this.#call(name, ...values, to));
    return groups(words, PARCEL_WORDS).map((own) => new Parcel(this.materials, own));
  }

  /** From a call that says how many there are, and writes as many as it has room for. */
  #listed(key, words, name, ...values) {
    const count = this.#call(name, ...values, 0, 0);
    return this.#native.filled(key, Int32Array, words * count, (to) => this.#call(name, ...values, to, count));
  }

  #rectangle(name, Type, words, region, ...quantity) {
    const { x = 0, y = 0, width = this.width - x, height = this.height - y } = region ?? {};
    // No rectangle that the call takes is larger than the map.
    const all = this.#native.filled(`${name} ${quantity}`, Type, words * this.width * this.height, (to) =>
      this.#call(name, x, y, width, height, ...quantity, to, width));
    return all.subarray(0, words * width * height);
  }

  #byName(values) {
    return Object.fromEntries(this.materials.map(({ name }, number) => [name, values[number]]).filter(([, value]) => value));
  }

  #totals(name, ...values) {
    const words = this.#native.filled("result", BigInt64Array, 2 * PARCEL_WORDS, (to) => this.#call(name, ...values, to));
    const totals = groups(words, 2).map(([high, low]) => (high << 64n) + BigInt.asUintN(64, low));
    return { ...this.#byName(totals), energy: totals[MATERIALS] };
  }
}

function roomIn({ buffer, byteOffset }) {
  const [volume, gasVolume, pressure, temperature] = new Float64Array(buffer, byteOffset, 4);
  const [cells, firstX, x, y, width, height] = new Int32Array(buffer, byteOffset + 32, 6);
  return { volume, gasVolume, pressure, temperature, cells, firstX, x, y, width, height };
}
