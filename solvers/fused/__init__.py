"""A compiler from the physics to one vectorised, threaded CPU kernel.

`trace` records a tick as a graph, `schedule` cuts it into stages that stream down the rows,
`instructions` and `loops` write it as vector code, `kernel` has numba compile and cache that, and
`engine` runs it on the tiles that are awake.
"""
