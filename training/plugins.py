"""Finding a user's own code from a text such as `my_net.py:MyNet`."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from solvers.errors import Error


def load_object(reference: str) -> Any:
    """Run the Python file, and return what it defines by that name.

    Only the user's own command or config names such a file. A model file never does.
    """
    file, _, name = reference.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise Error(f"expected FILE.py:NAME, not {reference!r}")
    spec = importlib.util.spec_from_file_location(f"nca_user_{Path(file).stem}", file)
    if not Path(file).is_file() or spec is None or spec.loader is None:
        raise Error(f"cannot read {file}: no such file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not hasattr(module, name):
        raise Error(f"{file} defines no {name}")
    return getattr(module, name)
