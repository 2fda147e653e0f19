"""Training the far field: labelled scenes, a pool of its own rollouts, and the loop."""
