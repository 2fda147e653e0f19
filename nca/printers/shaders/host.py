"""Runs the shaders that `nca export` writes, through wgpu. It needs nothing else of nca-world.

In an export's folder this file is the self-test: `pip install wgpu`, then `python selftest.py`.
GLSL and HLSL are first compiled to SPIR-V, by glslangValidator.
"""

import json
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import wgpu

_GROUP = 256  # threads
_DISPATCHES = 64  # in one submission: a driver gives up on one that runs for seconds


def best_device() -> Any:
    """The quickest adapter's device, with buffers as large as it allows. None if there is none."""
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except RuntimeError:
        return None
    if is_direct3d(adapter):  # most such cards have a Vulkan driver too
        same = [x for x in wgpu.gpu.enumerate_adapters_sync() if _card(x) == _card(adapter)]
        adapter = next((x for x in same if x.info["backend_type"] == "Vulkan"), adapter)
    sizes = ("max-buffer-size", "max-storage-buffer-binding-size")
    return adapter.request_device_sync(required_limits={x: adapter.limits[x] for x in sizes})


def is_direct3d(adapter: Any) -> bool:
    """There wgpu compiles with FXC, which takes many minutes to zero a workgroup's array."""
    return bool(adapter.info["backend_type"] == "D3D12")


def _card(adapter: Any) -> tuple[int, int]:
    return adapter.info["vendor_id"], adapter.info["device_id"]


class Host:
    """The five buffers of one batch of worlds, and the kernels that work on them."""

    def __init__(
        self, device: Any, layout: Mapping[str, Any], shaders: Mapping[str, str | bytes]
    ) -> None:
        """`shaders` holds WGSL or SPIR-V, by the name of its file."""
        self.device, self.layout, self._shaders = device, layout, shaders
        usage = wgpu.BufferUsage
        self.buffers = {
            entry["name"]: device.create_buffer(
                size=entry["bytes"],
                usage=usage.COPY_SRC
                | usage.COPY_DST
                | (usage.STORAGE if entry["binding"] else usage.UNIFORM),
            )
            for entry in layout["buffers"]
        }
        entries = [
            {"binding": binding, "resource": {"buffer": buffer}}
            for binding, buffer in enumerate(self.buffers.values())
        ]
        self._bindings = device.create_bind_group(layout=_bindings(device), entries=entries)

    def write(self, buffer: str, data: Any, offset: int = 0) -> None:
        """Copy bytes to the device."""
        self.device.queue.write_buffer(self.buffers[buffer], offset, data)

    def read(self, buffer: str, offset: int = 0, size: int | None = None) -> memoryview:
        """Wait for the device, and copy bytes from it."""
        return self.device.queue.read_buffer(self.buffers[buffer], offset, size)

    def run(self, kernels: Iterable[str], records: int = 0) -> None:
        """Dispatch kernels in order: over the whole map, or over so many records in `io`."""
        layout, names = self.layout, list(kernels)
        for first in range(0, len(names), _DISPATCHES):
            encoder = self.device.create_command_encoder()
            work = encoder.begin_compute_pass()
            work.set_bind_group(0, self._bindings)
            for name in names[first : first + _DISPATCHES]:
                kernel = layout["kernels"][name]
                work.set_pipeline(
                    _pipeline(self.device, self._shaders[kernel["file"]], layout["entry"])
                )
                if "cells" in kernel:
                    across, down = kernel["cells"]
                    groups = -(-layout["width"] // across), -(-layout["height"] // down)
                    work.dispatch_workgroups(*groups, layout["worlds"])
                else:
                    work.dispatch_workgroups(-(-records // _GROUP))
            work.end()
            self.device.queue.submit([encoder.finish()])

    def step(self, ticks: int) -> None:
        """Advance every world."""
        for done in range(0, ticks, _DISPATCHES):
            self.run(self.layout["tick"] * min(ticks - done, _DISPATCHES))

    def checksum(self) -> str:
        """The first world's, summed on the device."""
        self.write("tally", bytes(8))
        self.run(["checksum"])
        return "{:08x}{:08x}".format(*struct.unpack("<2I", self.read("tally", 0, 8)))


@lru_cache(maxsize=4)
def _bindings(device: Any) -> Any:
    kinds = ["uniform", *["storage"] * 4]
    return device.create_bind_group_layout(
        entries=[
            {"binding": binding, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for binding, kind in enumerate(kinds)
        ]
    )


@lru_cache(maxsize=128)
def _pipeline(device: Any, shader: str | bytes, entry: str) -> Any:
    return device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[_bindings(device)]),
        compute={"module": device.create_shader_module(code=shader), "entry_point": entry},
    )


def compiled(path: Path, layout: Mapping[str, Any]) -> str | bytes:
    """A shader in a form that wgpu takes."""
    text = path.read_text(encoding="utf-8")
    if layout["language"] == "wgsl":
        return text
    hlsl = ["-D", "-e", layout["entry"]] if layout["language"] == "hlsl" else []
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "shader.spv"
        command = ["glslangValidator", "--stdin", "-V", "-S", "comp", *hlsl, "-o", str(out)]
        # Godot's importer reads that first line itself, and hands the rest to glslang.
        text = text.removeprefix("#[compute]")
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{path.name} does not compile:\n{done.stdout}")
        return out.read_bytes()


def opened(folder: Path, device: Any) -> Host:
    """An export's folder, at the start of its map."""
    layout = json.loads((folder / "layout.json").read_text(encoding="utf-8"))
    files = [kernel["file"] for kernel in layout["kernels"].values()]
    host = Host(device, layout, {name: compiled(folder / name, layout) for name in files})
    for name in ("numbers", "state"):
        host.write(name, (folder / f"{name}.bin").read_bytes())
    return host


def self_test(folder: Path) -> int:
    """Hold an export to the checksums that Python gave, and print the last."""
    device, ticks = best_device(), 0
    if device is None:
        raise SystemExit("wgpu finds no adapter: install a Vulkan, Metal or Direct3D 12 driver")
    if is_direct3d(device.adapter):
        raise SystemExit("wgpu cannot compile these on Direct3D 12: install a Vulkan driver")
    try:
        host = opened(folder, device)
    except FileNotFoundError as error:
        raise SystemExit(f"{error.filename} is missing") from None
    for vector in json.loads((folder / "vectors.json").read_text(encoding="utf-8"))["vectors"]:
        host.step(vector["ticks"] - ticks)
        ticks, found = vector["ticks"], host.checksum()
        if found != vector["checksum"]:
            print(
                f"after {ticks} ticks: {found}, but Python gave {vector['checksum']}",
                file=sys.stderr,
            )
            return 1
    print(found)
    return 0


if __name__ == "__main__":
    sys.exit(self_test(Path(__file__).parent))
