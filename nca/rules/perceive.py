"""The features of a model of a user's rule. They are those of every NCA: see `nca.perceive`."""

from nca.perceive import features

__all__ = ["features"]
