// One instance of nca.wasm: its calls, with their numbers checked, and its memory.
import { ENUMS, FUNCTIONS } from "./declarations.js";

/** A call that was refused, and has changed nothing. */
export class NcaError extends Error {
  name = "NcaError";

  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const nameOf = (members, value) => Object.keys(members).find((name) => members[name] === value);

/** What is at a URL, or the bytes that were given. Outside a browser, a bare path is a file. */
export async function bytesOf(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (typeof source !== "string" && !(source instanceof URL)) throw new TypeError(`expected bytes or a URL, not ${source}`);
  const scheme = /^(\w\w+):/.exec(source)?.[1];
  if (scheme === "file" || !(scheme || globalThis.location)) {
    const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ "node:fs/promises");
    return readFile(scheme ? new URL(source) : source);
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`${source} answers ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

let wasm;
let compiled;

export function useWasm(source) {
  wasm = source;
  compiled = undefined;
}

async function compile() {
  const bytes = await bytesOf(wasm ?? new URL("./nca.wasm", import.meta.url)).catch((cause) => {
    compiled = undefined;
    throw new Error(`Cannot read nca.wasm, which build.sh makes: ${cause.message}`, { cause });
  });
  return WebAssembly.compile(bytes);
}

export class Native {
  #exports;
  #buffers = new Map();

  static async create() {
    const native = new Native();
    native.#exports = (await WebAssembly.instantiate(await (compiled ??= compile()))).exports;
    native.#exports._initialize?.();
    return native;
  }

  /** WebAssembly itself would take 1.5 for 1, and `undefined` for 0. A status is thrown. */
  call(name, ...values) {
    const declared = FUNCTIONS[name];
    for (let i = 1; i < declared.length; i++) {
      const [parameter, type] = declared[i];
      const value = values[i - 1];
      if (typeof value !== "number" || (type === "int" || type === "int32_t") && value !== (value | 0)) {
        const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
        throw new TypeError(`${parameter} must be a ${type === "double" ? "number" : "32-bit integer"}, not ${shown}`);
      }
    }
    const result = this.#exports[name](...values);
    if (declared[0] !== "nca_status") return result;
    if (result !== ENUMS.status.ok) throw this.#error(result);
  }

  #error(status) {
    return new NcaError(nameOf(ENUMS.status, status), this.text(this.call("nca_explain", status)));
  }

  /** A view of the buffer that has this key. Its `byteOffset` is the pointer to it. */
  buffer(key, Type, length) {
    const size = Math.max(length * Type.BYTES_PER_ELEMENT, 1);
    if (!(this.#buffers.get(key)?.size >= size)) {
      this.release(key);
      const pointer = size < 2 ** 32 && this.#exports.malloc(size) >>> 0;
      if (!pointer) throw this.#error(ENUMS.status.no_memory);
      this.#buffers.set(key, { pointer, size });
    }
    return new Type(this.#exports.memory.buffer, this.#buffers.get(key).pointer, length);
  }

  release(key) {
    this.#exports.free(this.#buffers.get(key)?.pointer ?? 0);
    this.#buffers.delete(key);
  }

  /** Copies an array in, and returns the pointer to it. */
  given(key, Type, values) {
    const view = this.buffer(key, Type, values.length);
    view.set(values);
    return view.byteOffset;
  }

  /** Calls `fill` with a pointer, and returns a view of what it wrote there. */
  filled(key, Type, length, fill) {
    fill(this.buffer(key, Type, length).byteOffset);
    return this.buffer(key, Type, length);
  }

  /** A memory that grows empties every view of it, so it is made to grow beforehand. */
  growBy(bytes) {
    this.#exports.free(this.#exports.malloc(Math.min(bytes, 2 ** 30)));
  }

  text(pointer) {
    const bytes = new Uint8Array(this.#exports.memory.buffer, pointer >>> 0);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }
}
