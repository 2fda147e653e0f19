"""The programs that build an export, and what to install where one is missing."""

import os
import shlex
import subprocess
import tempfile
from typing import NamedTuple

_PROGRAM = "#include <stdlib.h>\nint main(void) { return EXIT_SUCCESS; }\n"


class Tool(NamedTuple):
    """It is here if one of its commands succeeds. Each is given a small C program to read."""

    commands: tuple[str, ...]
    advice: str

    def is_here(self) -> bool:
        """A compiler is tried, since clang alone has no C library for another machine."""
        return any(map(_succeeds, self.commands))


C_COMPILER = Tool(
    (f"{os.environ.get('CC', 'cc')} --version",),
    "a C compiler, as cc or in CC (apt install gcc)",
)
WASM_COMPILER = Tool(
    (f"{os.environ.get('WASM_CC', 'clang')} --target=wasm32-wasi -x c -",),
    "clang for WebAssembly (apt install clang lld wasi-libc libclang-rt-dev-wasm32; "
    "or wasi-sdk, with its clang in WASM_CC)",
)
NODE = Tool(("node --version",), "Node.js 18 or later (apt install nodejs)")
CSHARP = Tool(("dotnet --version", "mcs --version"), "the .NET SDK, or Mono (apt install mono-mcs)")
GLSLANG = Tool(("glslangValidator --version",), "glslangValidator (apt install glslang-tools)")

NEEDED = {
    "c": (C_COMPILER,),
    "csharp": (C_COMPILER, CSHARP),
    "js": (WASM_COMPILER, NODE),
    "glsl": (GLSLANG,),
    "hlsl": (GLSLANG,),
}


def to_install(*tools: Tool) -> str:
    """The advice of those that are missing. Empty if none is."""
    return ", and ".join(tool.advice for tool in tools if not tool.is_here())


def _succeeds(command: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            words = shlex.split(command)
            subprocess.run(
                words, input=_PROGRAM.encode(), cwd=folder, capture_output=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            return False
    return True
