"""Learning from a teacher that is too slow to ship: the same physics on smaller cells."""
