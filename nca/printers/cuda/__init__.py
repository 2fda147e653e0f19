"""The shaders' passes as CUDA C++, in larger tiles and with 64-bit integers."""
