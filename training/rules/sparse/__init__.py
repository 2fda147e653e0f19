"""Fitting a sparse model: the fewest weights, features and moves that explain a rule."""
