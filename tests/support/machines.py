"""Other processors and languages, as far as this machine can stand in for them."""

import os
import platform
import subprocess
from functools import cache
from typing import NamedTuple

import pytest

from nca.export import tools

STRICT = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
_FOR_ARM = "clang --target=aarch64-linux-gnu -fuse-ld=lld -static"
_ARM_COMPILER = tools.Tool(
    (f"{_FOR_ARM} -x c -",),
    "clang for ARM (apt install clang lld libc6-dev-arm64-cross libgcc-12-dev-arm64-cross)",
)
_QEMU = tools.Tool(("qemu-aarch64 --version",), "qemu-aarch64 (apt install qemu-user)")
_RUN_WASI = """
const { WASI } = require("node:wasi");
const wasi = new WASI({ version: "preview1", args: ["program"], preopens: { ".": "." } });
const code = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));
"""


def require(*needed):
    """Skip, unless these tools are here. CI installs them all, so there it fails instead."""
    if advice := _to_install(*needed):
        (pytest.fail if os.environ.get("NCA_NEEDS_TOOLS") else pytest.skip)(f"install {advice}")


_to_install = cache(tools.to_install)


class Machine(NamedTuple):
    """How to build a C program for a processor that has vectors of four cells, and to run it."""

    compiler: str
    runner: tuple[str, ...]
    needed: tuple[tools.Tool, ...]

    def run(self, folder, sources, *flags):
        """What it prints."""
        if "sse" in self.compiler and platform.machine() != "x86_64":
            pytest.skip("this is no x86")
        require(*self.needed)
        command = [*self.compiler.split(), *STRICT, *flags, *sources, "-o", "program"]
        subprocess.run(command, cwd=folder, check=True)
        return subprocess.check_output([*self.runner, "./program"], cwd=folder, text=True).strip()


MACHINES = {
    "sse": Machine("cc -msse4.2", (), (tools.C_COMPILER,)),
    "arm": Machine(_FOR_ARM, ("qemu-aarch64",), (_ARM_COMPILER, _QEMU)),
    "wasm": Machine(
        "clang --target=wasm32-wasi -msimd128 -Wl,-z,stack-size=1048576",
        ("node", "--no-warnings", "-e", _RUN_WASI),
        tools.NEEDED["js"],
    ),
}
