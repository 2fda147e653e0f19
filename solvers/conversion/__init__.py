"""Phase changes and reactions: one local step, which every engine runs after each tick.

`recipes`, `lots`, `latent` and `table` turn the material table into conversions of whole quanta.
`candidates` finds the cells that may convert, `step` converts them, and `engine` does both round
any engine. The step is made of `exchange`, `moves`, `fire` and `vapour`.
`scattered` runs the step on the candidates alone in numpy, and `interpreted` runs its trace.
"""
