"""A small colony, with no window: python docs/colony.py [ENGINE] [TICKS]

Three colonists breathe oxygen into carbon dioxide. One of them shuts the door behind her, digs from
the workshop to the lake, and breaches it. A pump lifts the flood into a cistern, and a heater warms
the quarters. It uses only the public API.
"""

import sys
from dataclasses import dataclass, field

import nca

MAP = """
########################################################
########################################################
##......................######################........##
##......................######################........##
##......................######################~~~~~~~~##
##......................######################~~~~~~~~##
##......................######################~~~~~~~~##
##......................######################~~~~~~~~##
##......................######################~~~~~~~~##
####..########################################~~~~~~~~##
####..########################################~~~~~~~~##
####..########################################~~~~~~~~##
##............#.....................##########~~~~~~~~##
##............#.....................##########~~~~~~~~##
##............#.....................##########~~~~~~~~##
##............#.....................##########~~~~~~~~##
##............#.....................##########~~~~~~~~##
##............#.....................####################
##########################..........####################
##########################..........####################
########################################################
####################............########################
####################............########################
####################............########################
####################............########################
####################............########################
########################################################
"""
ROOMS = {"quarters": (10, 5), "workshop": (20, 13), "cistern": (25, 21)}
BREATH = 0.01  # kg of oxygen a game second: a game's figure, not a person's
CARBON_DIOXIDE_PER_OXYGEN = 44.01 / 32.0


@dataclass
class Colonist:
    x: int
    y: int
    route: list[tuple[int, int]]
    rubble: nca.Parcel = field(default_factory=nca.Parcel)

    def breathe(self, world: nca.World) -> None:
        breath = world.take(self.x, self.y, BREATH, "oxygen")
        exhaled = breath.mass() * CARBON_DIOXIDE_PER_OXYGEN
        world.add(self.x, self.y, "carbon_dioxide", exhaled, temperature=307)

    def walk(self, world: nca.World, door: nca.Door) -> None:
        """One cell along the route: through the door, or through rock with a pick."""
        if not self.route:
            return
        x, y = self.route[0]
        if (x, y) == (door.x, door.y):
            door.open()
        elif world.cell(x, y).solid:
            self.rubble += world.dig(x, y)
        if (self.x, self.y) == (door.x, door.y):
            door.close()
        self.x, self.y = self.route.pop(0)


def play(engine: str = "nca", ticks: int = 10_000) -> nca.World:
    world = nca.World.from_text(MAP, engine=engine)
    dry = world.material() == "air"
    world.remove(dry, "air", 2)
    world.add(dry, "nitrogen", 0.85)
    world.add(dry, "oxygen", 0.35)

    door = world.add_door(14, 17)
    world.add_source(20, 2, "oxygen", 0.02)
    world.add_heater(12, 8, watts=40_000)
    pump = world.add_pump((27, 19), (21, 21), "water", rate=0)
    world.watch(27, 19, "water", above=300)

    there = [(x, 17) for x in range(9, 26)] + [(x, 16) for x in range(25, 46)]
    pacing = [(x, 8) for x in [*range(8, 22), *range(22, 8, -1)]] * 30
    colonists = [
        Colonist(8, 17, there + there[-2:16:-1] + [(25, 15), (25, 14), (25, 13)]),
        Colonist(8, 8, pacing),
        Colonist(3, 17, []),
    ]

    for second in range(ticks // 15):
        for colonist in colonists:
            colonist.breathe(world)
            if second % 2 == 0:
                colonist.walk(world, door)
        if world.events():  # the sump is filling
            pump.set_rate(60)
        world.focus([(colonist.x, colonist.y, 8) for colonist in colonists])
        world.step(15)
    world.step(ticks % 15)
    return world


if __name__ == "__main__":
    colony = play(*sys.argv[1:2], *map(int, sys.argv[2:3]))
    for name, place in ROOMS.items():
        room = colony.room(*place)
        held = ", ".join(f"{kg:,.1f} kg of {material}" for material, kg in room.masses.items())
        print(f"{name}: {room.temperature:.2f} K, {room.pressure:,.0f} Pa, {held}")
    dug = -colony.ledger("dig").get("granite", 0) * colony.quantum("granite")
    print(f"dug out: {dug:,.0f} kg of granite")
