"""What a game does to a world: `nca.World` is a handle, and these modules do its work.

They are functions of a `core.Core`, through which they read and write cells. Nothing here knows how
matter moves, so it works the same on every engine. `tick` gives the order of things in a tick.
"""
