// x runs right and y down. Units are kg, m, s, K, J and Pa. Each call does what Python's does, to
// the bit, and one that throws has changed nothing.

export type Material = $material;
/** A material, or all that a cell holds of one phase. */
export type Selection = Material | "gas" | "liquid";
/** A selection stands for its kg. The two kinds of material read as places in `materials`, or -1. */
export type Quantity = Selection | $quantity;
export type Side = $side;
export type Cause = $cause;
export type Status = $status;

/** [[x, y], ...], or flat: x, y, x, y and so on. */
export type Cells = readonly (readonly number[])[] | readonly number[] | Int32Array;
/** Exact quanta. Those that are zero are left out. */
export type Totals = { [name in Material]?: bigint } & { energy: bigint };
export type ByMaterial = { [name in Material]?: number };

/** An array that is not over a SharedArrayBuffer, as `ImageData` and `Blob` require. */
type Unshared<T extends { slice(): unknown }> = ReturnType<T["slice"]>;

export interface Region { x: number; y: number; width: number; height: number }

export interface MaterialFacts {
  readonly name: Material;
  readonly phase: $phase;
  /** 0xRRGGBB. */
  readonly colour: number;
  /** kg. */
  readonly quantum: number;
  /** kg in a full cell; for a gas, at one atmosphere and 293.15 K. */
  readonly fullMass: number;
  /** Whether it can be built or added. If not, export again with `--carry`. */
  readonly isCarried: boolean;
  /** Its kelvin in a text map. */
  readonly startTemperature: number;
}

/** Open cells that are joined by their faces, and the rectangle around them. */
export interface Room extends Region {
  volume: number;
  /** The m³ that liquid and powder leave free. */
  gasVolume: number;
  pressure: number;
  temperature: number;
  /** How many it has. */
  cells: number;
  /** The first in its top row. */
  firstX: number;
}

export interface WatchEvent { tick: number; watch: number; x: number; y: number; quantity: Quantity; value: number }

export class NcaError extends Error {
  readonly status: Status;
}

/** Where worlds get nca.wasm from now on. By default it is beside this package's code. */
export function useWasm(source: URL | string | ArrayBuffer | ArrayBufferView): void;

/** Exact quanta of some materials, and their heat. Nothing ever changes one. */
export class Parcel {
  /** Restores one that you kept as its `words()`. */
  constructor(materials: readonly MaterialFacts[], words: ArrayLike<bigint>);
  readonly quanta: { readonly [name in Material]?: bigint };
  /** In units of `World.joules`. */
  readonly energy: bigint;
  /** In kg. By default, of all. */
  mass(material?: Selection): number;
  plus(other: Parcel): Parcel;
  /** The quanta in the order of `World.materials`, and then the energy. */
  words(): bigint[];
}

/** It needs no closing. */
export class World {
  private constructor();
  /** The level that was exported. */
  static level(): Promise<World>;
  /** From what `save` or Python's `nca.export.c_save` gave, gzipped or not: its bytes, its URL, or in Node its path. */
  static load(source: URL | string | ArrayBuffer | ArrayBufferView): Promise<World>;
  static fromText(text: string): Promise<World>;
  /** Of vacuum. */
  static create(width: number, height: number): Promise<World>;

  readonly width: number;
  readonly height: number;
  readonly physics: $physics_kind;
  /** Whether it was exported with fire. */
  readonly fire: boolean;
  readonly cellSize: number;
  /** A cell's height, seen from above; else 0. */
  readonly headroom: number;
  readonly ticksPerSecond: number;
  /** In a quantum of energy. */
  readonly joules: number;
  readonly materials: readonly MaterialFacts[];
  readonly tick: number;
  /** How many the last tick computed. */
  readonly awakeTiles: number;

  step(ticks?: number): void;
  /** Python's. */
  checksum(): string;
  save(): Unshared<Uint8Array>;

  /** Takes all that is in a cell, a door included, and leaves vacuum. */
  dig(x: number, y: number): Parcel;
  /** Pushes aside what was there. `kelvin` is 293.15 wherever it is left out. */
  build(x: number, y: number, solid: Material, kelvin?: number): void;
  /** By default, from the cell's mix. */
  take(x: number, y: number, kg: number, material?: Selection): Parcel;
  /** Returns what did not fit. */
  put(x: number, y: number, parcel: Parcel): Parcel;
  /** This and the next three return what really came or went. */
  add(x: number, y: number, material: Material, kg: number, kelvin?: number): number;
  remove(x: number, y: number, material: Selection, kg: number): number;
  pump(x: number, y: number, toX: number, toY: number, material: Selection, kg: number): number;
  addHeat(x: number, y: number, joules: number): number;
  /** An impulse in N s, rightward and downward. Not in the classic physics. */
  push(x: number, y: number, px: number, py: number): void;
  /** Seen from above. A negative height digs. */
  raiseGround(x: number, y: number, metres: number): void;
  /** A match held to the cell. It needs `fire`. */
  ignite(x: number, y: number): void;

  /** The same edits in many cells. If any is refused, none is made. */
  digCells(cells: Cells): Parcel[];
  buildCells(cells: Cells, solid: Material, kelvin?: number): void;
  takeCells(cells: Cells, kg: number, material?: Selection): Parcel[];
  addCells(cells: Cells, material: Material, kg: number, kelvin?: number): Unshared<Float64Array>;
  removeCells(cells: Cells, material: Selection, kg: number): Unshared<Float64Array>;
  addHeatCells(cells: Cells, joules: number): Unshared<Float64Array>;
  pushCells(cells: Cells, px: number, py: number): void;
  raiseGroundCells(cells: Cells, metres: number): void;
  igniteCells(cells: Cells): void;

  /** It starts closed. By default its leaf is the solid that is there, or else wood. */
  addDoor(x: number, y: number, solid?: Material): void;
  setDoor(x: number, y: number, open: boolean): void;
  /** Null where there is no door. */
  isDoorOpen(x: number, y: number): boolean | null;
  doors(): [x: number, y: number][];

  /** These four act before each tick, and return their number. Rates are kg a game second. */
  addSource(x: number, y: number, material: Material, rate: number, kelvin?: number): number;
  addDrain(x: number, y: number, material: Selection, rate: number): number;
  addPump(x: number, y: number, toX: number, toY: number, material: Selection, rate: number): number;
  addHeater(x: number, y: number, watts: number): number;
  setRate(number: number, rate: number): void;
  removeSource(number: number): void;
  /** The kg or J that it has moved. */
  sourceTotal(number: number): number;
  sources(): number[];

  /** To an atmosphere, or by default to space. */
  openEdge(side: Side, pascals?: ByMaterial, kelvin?: number): void;
  /** m/s into the map, in the inertial physics. */
  setWind(side: Side, speed: number): void;
  closeEdge(side: Side): void;

  /** A copy of all that is in a cell. */
  cell(x: number, y: number): Parcel;
  /** This and the next six give 0 or null off the map. */
  mass(x: number, y: number, material: Selection): number;
  temperature(x: number, y: number): number;
  pressure(x: number, y: number): number;
  /** The watts that its fuel gave off in the last tick. */
  burning(x: number, y: number): number;
  solid(x: number, y: number): Material | null;
  /** The solid, else what fills most of the cell. */
  materialAt(x: number, y: number): Material | null;
  value(x: number, y: number, quantity: Quantity): number;

  /**
   * Row by row, and by default the whole map. It is a view of the world's own memory, which the next
   * `read` of the same quantity writes over. `slice()` it to keep it.
   */
  read(quantity: Quantity, region?: Partial<Region>): Unshared<Float32Array>;
  readDoubles(quantity: Quantity, region?: Partial<Region>): Unshared<Float64Array>;
  /** A view too, of red, green, blue and alpha, for `new ImageData` or a texture. */
  paint(region?: Partial<Region>): Unshared<Uint8ClampedArray>;
  /** Those whose matter changed since they were last returned, or a temperature by over `kelvin`. */
  changedTiles(kelvin?: number): Region[];

  /** With its kg, and its gases' mole fractions. A solid has none. */
  room(x: number, y: number): (Room & { masses: ByMaterial; gases: ByMaterial }) | null;
  /** In the order of their first cells. */
  rooms(): Room[];
  /** A view: x, y, x, y and so on. */
  roomCells(x: number, y: number): Unshared<Int32Array>;
  /** A view: each cell's place in `rooms()`, or -1. */
  roomLabels(): Unshared<Int32Array>;

  /** An event each time that the value goes past a level. Returns the watch's number. */
  watch(x: number, y: number, quantity: "temperature" | "pressure" | Material, level: { above: number } | { below: number }): number;
  unwatch(number: number): void;
  /** Those since the last call, oldest first. */
  events(): WatchEvent[];

  /** The planes that processes keep, such as one of your own. */
  planeValue(x: number, y: number, plane: string): number;
  setPlane(x: number, y: number, plane: string, value: number): void;

  /** They always equal those at the start plus the ledger. */
  totals(): Totals;
  ledger(cause?: Cause): Totals;
}
