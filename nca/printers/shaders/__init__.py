"""A traced step as compute shaders, and the host that runs them through wgpu."""
