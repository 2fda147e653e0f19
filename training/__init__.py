"""Scenes, losses, trainers, evaluation, benchmarks and the command line."""
