"""What a game does to a world besides stepping it: edits, fixtures, accounts and questions.

Nothing here knows how matter moves. It reads and writes cells through `core.Core`, so it works the
same on every engine.
"""
