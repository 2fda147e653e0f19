"""An outpost seen from above, with no window: python docs/outpost.py [ENGINE] [SECONDS]

A muddy stream carries a raft down, until a dam turns it into a pond. A pump fills a still from the
pond, which boils the mud out. A loop of coolant holds a machine's temperature, a spill dries, and a
store burns until its air is pumped out. It uses only the public API.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import nca

MAP = """
........................
........................
........................
........................
||||||||||||||||||||||||
|.....|.....|..|..|....|
|.....|.....|..|..|....|
|.....|.....|..|..|....|
||||||||||||||||||||||||
"""
ROOMS = {"store": (1, 5), "hall": (7, 5), "still": (13, 5), "tank": (16, 5), "workshop": (19, 5)}
CRATES, MACHINE, POND = (np.arange(2, 5), 6), (21, 6), (15, 1)
DAM = 17  # its column
SAFE = 320.0  # K, for the machine
ALARM = 0.03  # of the store's gas that is smoke


@dataclass
class Outpost:
    world: nca.World
    raft: np.ndarray = field(default_factory=lambda: np.array([1.5, 1.5]))  # x and y, in cells
    diary: dict[str, int] = field(default_factory=dict)  # the second in which each thing happened
    fan: nca.Source | None = None

    def first(self, event: str, happens: bool) -> bool:
        """Whether this is the first time."""
        is_new = bool(happens) and event not in self.diary
        if is_new:
            self.diary[event] = self.world.tick // 15
        return is_new

    def drift(self) -> None:
        """The raft goes with the current for a second. When it is half way, the dam goes up."""
        cell = self.world.cell(*self.raft.astype(int))
        if cell.mass("muddy_water") > 20:
            self.raft = (self.raft + cell.velocity).clip(0, (DAM - 1, 3))
        if self.first("dam raised", self.raft[0] > DAM / 2):
            self.world.raise_ground(DAM, range(4), 1.0)

    def distil(self) -> None:
        """Whatever liquid is in the pond goes into the still, and whatever gas comes off, out."""
        world = self.world
        if self.first("still lit", world.depth()[POND[::-1]] > 0.3):
            world.add_pump(POND, ROOMS["still"], "liquid", rate=0.5)
            world.add_heater(*ROOMS["still"], watts=1.3e6)
            world.add_pump((14, 7), (23, 3), "gas", rate=0.5)

    def cool(self) -> None:
        """Coolant takes the machine's excess heat back to its tank."""
        world = self.world
        if world.cell(*MACHINE).temperature > SAFE:
            coolant = world.take(*ROOMS["tank"], 200, "liquid")
            shed = -world.add_heat(*MACHINE, -2e7)
            world.put(*ROOMS["tank"], coolant.heated(shed))

    def fight_fire(self) -> None:
        """At the smell of smoke, the store's gas is pumped outdoors until nothing burns."""
        world = self.world
        if self.first("alarm", world.room(*ROOMS["store"]).gases.get("smoke", 0) > ALARM):
            self.fan = world.add_pump(ROOMS["store"], (0, 3), "gas", rate=4)
        if self.fan and self.first("fire out", not world.burning().any()):
            self.fan.remove()


def founded(engine: str) -> nca.World:
    ground = np.full((9, 24), 2.0)  # metres
    ground[:4] = np.add.outer([0.6, 0, 0, 0.6], np.linspace(0.5, 0, 24))  # a bed between banks
    table = Path(__file__).with_suffix(".toml")
    world = nca.World.from_text(
        MAP, engine, materials=table, physics="top_down", ground=ground, evaporation=True
    )
    world.prepare(["muddy_water", "water", "wood"])
    world.add_source(0, 1, "muddy_water", rate=400)
    world.set_edge("right", "air")
    world.add(*ROOMS["tank"], "water", 3000)
    world.add(9, 6, "water", 0.2)  # the spill
    world.build(*MACHINE, "steel", temperature=SAFE)
    world.add_heater(*MACHINE, watts=5e6)
    world.build(*CRATES, "wood")
    world.ignite(2, 6)
    return world


def play(engine: str = "nca", seconds: int = 30) -> Outpost:
    outpost = Outpost(founded(engine))
    for _ in range(seconds):
        outpost.world.step(15)
        outpost.drift()
        outpost.distil()
        outpost.cool()
        outpost.fight_fire()
    return outpost


if __name__ == "__main__":
    outpost = play(*sys.argv[1:2], *map(int, sys.argv[2:3]))
    for event, second in outpost.diary.items():
        print(f"{second:3} s: {event}")
    names = {place: name for name, place in ROOMS.items()}
    for room in outpost.world.rooms():
        held = ", ".join(f"{kg:,.1f} kg of {material}" for material, kg in room.masses.items())
        name = names.get(tuple(room.cells[0]), "outdoors")
        print(f"{name}: {room.temperature:.1f} K, {room.pressure:,.0f} Pa, {held}")
