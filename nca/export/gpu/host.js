"use strict";

/** Runs an export's shaders with WebGPU. `world` is what world.js holds. */
class Host {
  static async create(world) {
    const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) throw new Error("This browser has no WebGPU.");
    const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
    const largest = Math.max(...world.layout.buffers.map((buffer) => buffer.bytes));
    if (largest > maxStorageBufferBindingSize) throw new Error("The map is too large for this GPU.");
    const requiredLimits = { maxBufferSize, maxStorageBufferBindingSize };
    const host = new Host(await adapter.requestDevice({ requiredLimits }), world);
    await host.compile();
    host.restart();
    return host;
  }

  constructor(device, world) {
    Object.assign(this, { device, world, layout: world.layout, buffers: {}, pipelines: {} });
    const copied = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const kinds = [];
    const entries = this.layout.buffers.map(({ name, binding, bytes }) => {
      const usage = copied | (binding ? GPUBufferUsage.STORAGE : GPUBufferUsage.UNIFORM);
      const type = binding ? "storage" : "uniform";
      this.buffers[name] = device.createBuffer({ size: bytes, usage });
      kinds.push({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } });
      return { binding, resource: { buffer: this.buffers[name] } };
    });
    this.kinds = device.createBindGroupLayout({ entries: kinds });
    this.bindings = device.createBindGroup({ layout: this.kinds, entries });
  }

  async compile() {
    const layout = this.device.createPipelineLayout({ bindGroupLayouts: [this.kinds] });
    await Promise.all(Object.entries(this.layout.kernels).map(async ([name, { file }]) => {
      const module = this.device.createShaderModule({ code: this.world.shaders[file] });
      const compute = { module, entryPoint: this.layout.entry };
      this.pipelines[name] = await this.device.createComputePipelineAsync({ layout, compute });
    }));
  }

  restart() {
    for (const [name, text] of Object.entries(this.world.buffers)) {
      const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
      this.device.queue.writeBuffer(this.buffers[name], 0, bytes);
    }
    this.device.queue.writeBuffer(this.buffers.tally, 0, new Uint8Array(this.buffers.tally.size));
    this.tick = 0;
  }

  /** Dispatches kernels in order: over the whole map, or over so many records in `io`. */
  run(kernels, records = 0) {
    const { width, height, worlds } = this.layout;
    const encoder = this.device.createCommandEncoder();
    const work = encoder.beginComputePass();
    work.setBindGroup(0, this.bindings);
    for (const name of kernels) {
      const { cells } = this.layout.kernels[name];
      work.setPipeline(this.pipelines[name]);
      if (cells) work.dispatchWorkgroups(Math.ceil(width / cells[0]), Math.ceil(height / cells[1]), worlds);
      else work.dispatchWorkgroups(Math.ceil(records / 256));
    }
    work.end();
    this.device.queue.submit([encoder.finish()]);
  }

  step(ticks) {
    for (let i = 0; i < ticks; i++, this.tick++) this.run(this.layout.tick);
  }

  async read(name, size) {
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const copy = this.device.createBuffer({ size, usage });
    const encoder = this.device.createCommandEncoder();
    encoder.copyBufferToBuffer(this.buffers[name], 0, copy, 0, size);
    this.device.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    const bytes = copy.getMappedRange().slice(0);
    copy.destroy();
    return bytes;
  }

  async checksum() {
    this.device.queue.writeBuffer(this.buffers.tally, 0, new Uint32Array(2));
    this.run(["checksum"]);
    const words = new Uint32Array(await this.read("tally", 8));
    return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
  }

  async picture() {
    const { width, height } = this.layout;
    this.run(["paint"]);
    return new ImageData(new Uint8ClampedArray(await this.read("io", 4 * width * height)), width);
  }

  /** Fills each [x, y] with one of `layout.materials`, or with null empties it. */
  fill(places, material) {
    const words = this.layout.planes.map((name) => this.layout.defaults[name] ?? 0);
    if (material) {
      const energy = Math.round(material.full * material.capacity * material.start_temperature / 1024);
      if (material.phase === "solid") words.splice(0, 2, material.number, material.full);
      else words[material.plane] = material.full;
      words.splice(-2, 2, energy % 2 ** 32, Math.floor(energy / 2 ** 32));
    }
    const { width, height } = this.layout;
    const inside = places.filter(([x, y]) => x >= 0 && x < width && y >= 0 && y < height);
    const records = inside.flatMap(([x, y]) => [y * width + x, ...words]);
    this.device.queue.writeBuffer(this.buffers.io, 0, Uint32Array.from([inside.length, ...records]));
    if (inside.length) this.run(["write"], inside.length);
  }
}
