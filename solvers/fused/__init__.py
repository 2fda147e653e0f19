"""A compiler from the traced physics to one vectorised, threaded CPU kernel.

`instructions` and `loops` write a schedule as vector code, and `native` compiles and caches
that. `kernel` joins those steps, and `engine` runs the result on the `windows` that are awake.
"""
