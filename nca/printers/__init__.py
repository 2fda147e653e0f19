"""A traced step as source code. The wgpu engine runs it, and `nca.export` writes it out."""
