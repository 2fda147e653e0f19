"""What every kind of trained model shares: its file, its equality, and the copy that is shipped."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from solvers.archive import Target, read_archive, write_archive
from solvers.errors import Error
from solvers.files import ASSETS

MAX_MODEL_BYTES = 256 << 20

Arrays = Mapping[str, np.ndarray]
Table = Mapping[str, Any]


class ModelFile(ABC):
    """Arrays of weights, and a header that says how to rebuild the network around them.

    A kind of model is a frozen dataclass with `eq=False`, which checks its arrays on creation.
    """

    FORMAT: ClassVar[str]
    FORMAT_VERSION: ClassVar[int] = 1
    SHIPPED: ClassVar[str]  # the default model's name in assets/models

    arrays: Arrays
    about: Table  # config, seed, command, metrics

    @abstractmethod
    def header(self) -> dict[str, Any]:
        """All that the model computes with, besides its arrays, as JSON's plain values."""

    @classmethod
    @abstractmethod
    def from_header(cls, header: Table, arrays: Arrays, about: Table) -> Self:
        """The reverse of `header`. It raises an `Error` if they do not fit each other."""

    @classmethod
    def read(cls, path: Target) -> tuple[Table, Arrays]:
        """The header and the arrays in a file of this kind, not yet checked."""
        return read_archive(path, cls.FORMAT, cls.FORMAT_VERSION, MAX_MODEL_BYTES)

    @classmethod
    def load(cls, path: Target) -> Self:
        """Read a file that `nca train` or `save` wrote."""
        header, arrays = cls.read(path)
        try:
            return cls.from_header(header, arrays, header.get("about", {}))
        except Error as error:
            raise Error(f"{path} does not match its own description: {error}") from None

    @classmethod
    def shipped(cls, name: str = "") -> Self:
        """A model in assets/models, read once."""
        return _shipped(cls, name or cls.SHIPPED)

    def save(self, path: Target) -> None:
        """Write the model, atomically."""
        header = self.header() | {"about": self.about}
        write_archive(path, self.FORMAT, self.FORMAT_VERSION, header, self.arrays)

    def __eq__(self, other: object) -> bool:
        """Whether two models compute the same."""
        return (
            isinstance(other, type(self))
            and self.header() == other.header()
            and self.arrays.keys() == other.arrays.keys()
            and all(np.array_equal(x, other.arrays[name]) for name, x in self.arrays.items())
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.arrays))


def check_arrays(arrays: Arrays, shapes: Mapping[str, tuple[int, ...]], dtype: type) -> None:
    """Refuse any but finite arrays of just these names and shapes, and of this type."""
    for name in sorted(shapes.keys() | arrays.keys()):
        if name not in shapes or name not in arrays:
            raise Error(f"the array {name!r} is {'missing' if name in shapes else 'unknown'}")
        if (arrays[name].shape, arrays[name].dtype) != (shapes[name], dtype):
            raise Error(f"the array {name!r} must be {dtype.__name__}, of shape {shapes[name]}")
        if not np.isfinite(arrays[name]).all():
            raise Error(f"the array {name!r} is not finite")


@cache
def _shipped(kind: type[ModelFile], name: str) -> Any:
    return kind.load(ASSETS / "models" / f"{name}.npz")
