"""Holds nca.onnx to its test vectors: `pip install onnxruntime`, then `python selftest.py`."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def self_test(folder: Path) -> int:
    """Every output must be exactly what Python gave."""
    vectors = json.loads((folder / "vectors.json").read_text(encoding="utf-8"))
    session = onnxruntime.InferenceSession(folder / "nca.onnx", providers=["CPUExecutionProvider"])
    kinds = {x.name: "f8" if "double" in x.type else "f4" for x in session.get_inputs()}
    inputs = {name: np.array(x, kinds[name]) for name, x in vectors["inputs"].items()}
    outputs = zip(
        vectors["outputs"].items(), session.run([*vectors["outputs"]], inputs), strict=True
    )
    wrong = [name for (name, right), found in outputs if not np.array_equal(found, right)]
    print(f"these differ: {', '.join(wrong)}" if wrong else "every output is exact")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(self_test(Path(__file__).parent))
