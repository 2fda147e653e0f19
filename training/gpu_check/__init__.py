"""`scripts/gpu-check`: all that needs a GPU, as one report."""
