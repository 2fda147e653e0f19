"""A tick as a graph: what the fused kernel, C and the shaders are all printed from."""
