"""State, materials, the hand-written rule, the residual pass and the kernel compiler. No torch."""
