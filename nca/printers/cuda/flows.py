"""The passes that move matter and heat. What a stage leaves for later ones stays in shared memory.

Registers are then free for each stage's own work, so a block can be large, and its halo small.
"""

from collections.abc import Iterator

from nca.printers.cuda.cuts import Cut, Cuts
from nca.printers.cuda.passes import CudaPasses
from nca.printers.shaders.passes import Halo
from nca.printers.shaders.statements import load, name_of, words
from nca.printers.simulation import Simulation, Step
from solvers.trace.nodes import Node
from solvers.trace.step import scheduled


class FlowPasses(CudaPasses):
    """In the blocks that `Cuts` chooses."""

    def __init__(self, simulation: Simulation, step: Step, shared_bytes: int) -> None:
        changed = {k: x for k, x in step.planes.items() if not (x.op == "plane" and x.detail == k)}
        step = step._replace(planes=changed or step.planes)
        self.cuts = Cuts(simulation, scheduled(step.outputs()), shared_bytes)
        self.chosen: list[Cut] = []  # for each pass; the first is the one that is being printed
        super().__init__(simulation, step)

    def recall(self, node: Node, dy: int, dx: int) -> str:
        if not self._in_register(node):
            self.reads.setdefault(node.number, (node, set()))
            return load(node, self._shelved(node, dy, dx))
        text = super().recall(node, dy, dx)
        if (dy or dx) and node.op != "plane":
            live = name_of("live", (dy, dx))
            return self._stored(node, f"scratch_cell({live}, x + {dx}, y + {dy}, world)")
        return text

    def leaf(self, node: Node) -> str:
        if node.op == "plane" and not self._in_register(node) and self._stage(node) < self.stage:
            return self.recall(node, 0, 0)
        return super().leaf(node)

    def _start(self, wanted: list[Node], last: int) -> int:
        self.chosen.insert(0, cut := self.cuts.ending_with[last])
        self.threads, self._last = cut.threads, last
        return cut.first

    def _shelved(self, node: Node, dy: int = 0, dx: int = 0) -> list[str]:
        """Where its words lie."""
        (width, height), cut = self.threads, self.chosen[0]
        start = self.cuts.rim(cut) + dy * width + dx
        return [
            f"shelf[lane + {start + slot * width * height}u]" for slot in cut.slots[node.number]
        ]

    def _shelf(self) -> int:
        return self.cuts.shelf(self.chosen[0])

    def _in_register(self, node: Node) -> bool:
        return node.number not in self.chosen[0].slots

    def _keep(self, node: Node) -> None:
        if self._in_register(node):
            return super()._keep(node)
        for place, word in zip(self._shelved(node), words(node, self.value(node)), strict=True):
            self.say(f"{place} = {word};")
        return None

    def _hand_over(self, made: list[Node]) -> Iterator[str]:
        """Even if nothing was shelved: the next stage may write where this one reads."""
        if self.stage < self._last:
            yield "workgroupBarrier();"

    def _opening(self, halo: Halo) -> Iterator[str]:
        """A thread that is off the map shelves zeros, once, and computes nothing."""
        yield from super()._opening(halo)
        cut = self.chosen[0]
        if cut.depth:
            size = cut.threads[0] * cut.threads[1]
            yield f"for (u32 slot = 0; !live && slot < {cut.depth}; slot++) {{"
            yield f"    shelf[lane + {self.cuts.rim(cut)}u + slot * {size}u] = 0u;"
            yield "}"
