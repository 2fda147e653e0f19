"""The JavaScript export in Node, driven from Python so that it can take turns with the others."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SCRIPT = """
import { createInterface } from "node:readline";
import { World } from "./index.js";
const world = await World.level();
for await (const line of createInterface(process.stdin))
  console.log(line === "checksum" ? world.checksum() : world.step(Number(line)));
"""


class NodeWorld:
    """The exported level. A call returns when Node has answered."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def step(self, ticks: int) -> None:
        """As `World.step`."""
        self._answer(str(ticks))

    def checksum(self) -> str:
        """As `World.checksum`."""
        return self._answer("checksum")

    def _answer(self, line: str) -> str:
        assert self._process.stdout
        print(line, file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip()


@contextmanager
def in_node(folder: Path) -> Iterator[NodeWorld]:
    """Build an export as its README says, and open its level."""
    subprocess.run(["sh", "build.sh"], cwd=folder, check=True)
    command, pipe = ["node", "--input-type=module", "--eval", _SCRIPT], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:
        yield NodeWorld(process)
