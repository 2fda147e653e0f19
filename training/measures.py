"""How far one world is from another. Each measure takes plain (H, W) arrays."""

import numpy as np
from einops import reduce

BLOCK = 8


def block_sums(field: np.ndarray, block: int) -> np.ndarray:
    """Sums over square blocks. Those at the right and bottom edges may be partial."""
    padded = np.pad(field.astype(np.float64), [(0, -side % block) for side in field.shape])
    return reduce(padded, "(h y) (w x) -> h w", "sum", y=block, x=block)


def misplaced(mass: np.ndarray, reference: np.ndarray, block: int = 1) -> float:
    """½ Σ|mass − reference| / total mass, over cells or blocks. NaN if there is no such mass."""
    total = reference.sum()
    gap = np.abs(block_sums(mass - reference, block)).sum()
    return float(gap / 2 / total) if total else float("nan")


def temperature_error(
    kelvin: np.ndarray, reference: np.ndarray, solid: np.ndarray, block: int = 1
) -> float:
    """The RMS difference over solid cells, or over their means by block. NaN with no solids."""
    counts = block_sums(solid, block)
    gaps = block_sums((kelvin - reference) * solid, block)[counts > 0] / counts[counts > 0]
    return float(np.sqrt(np.mean(gaps**2))) if gaps.size else float("nan")
