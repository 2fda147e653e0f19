"""A compiler from the traced physics to one vectorised, threaded CPU kernel.

`instructions` and `loops` write a schedule as vector code, and `native` has numba compile and cache
that. `kernel` joins those steps, and `engine` runs the result on the `windows` that are awake.
"""
