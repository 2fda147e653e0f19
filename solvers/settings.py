"""Settings and file headers, checked by msgspec against a declared type, with one-line errors."""

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from solvers.errors import Error, shown, unknown

T = TypeVar("T")

_RECORDS = (inspect.StructType, inspect.DataclassType, inspect.TypedDictType)
_WORDS = {inspect.BoolType: "true or false", inspect.StrType: "text", inspect.NoneType: "left out"}


def between(least: float, most: float) -> msgspec.Meta:
    """The bounds of a number, as in `Annotated[int, between(1, 64)]`. NaN is never within them."""
    return msgspec.Meta(ge=least, le=most)


def checked(value: object, kind: type[T], name: str = "") -> T:
    """`value` as a `kind`, or an `Error` that names the key at fault, after `name`.

    A table is declared as a dataclass, a `TypedDict` or a `msgspec.Struct`, and may hold no key
    that is not declared. An `Error` from its `__post_init__` comes through as it is.
    """
    for place, part, part_kind in _parts(value, kind, name):
        checked(part, part_kind, place)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, Error):
            raise error.__cause__ from None
        wanted = _wanted(inspect.type_info(kind))
        raise Error(f"{name or 'it'} must be {wanted}, not {shown(value)}") from None


def _parts(value: object, kind: Any, name: str) -> Iterator[tuple[str, object, Any]]:
    """The name, value and type of each entry in a table or list.

    msgspec's own errors neither name a key of a dict, nor suggest one for a mistyped field.
    """
    origin, inner = get_origin(kind), [x for x in get_args(kind) if x is not NoneType]
    prefix = f"{name}." if name else ""
    if origin is Annotated or (origin in (Union, UnionType) and len(inner) == 1):
        yield from _parts(value, inner[0], name)
    elif isinstance(value, list | tuple) and (origin is list or inner[1:] == [...]):
        yield from ((f"{name}[{index}]", x, inner[0]) for index, x in enumerate(value))
    elif isinstance(value, Mapping) and origin is dict:
        yield from ((f"{prefix}{key}", x, inner[1]) for key, x in value.items())
    elif isinstance(value, Mapping) and isinstance(info := inspect.type_info(kind), _RECORDS):
        hints, keys = (
            get_type_hints(kind, include_extras=True),
            [x.encode_name for x in info.fields],
        )
        for key in value:
            if key not in keys:
                raise unknown(f"key in {name}," if name else "setting", key, keys)
        for key, field in zip(keys, info.fields, strict=True):
            if key in value:
                yield prefix + key, value[key], hints[field.name]
            elif field.required:
                raise Error(f"{prefix}{key} is missing")


def _bound(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:,.15g}"


def _wanted(info: inspect.Type) -> str:
    """A type in words."""
    match info:
        case inspect.IntType() | inspect.FloatType():
            number = "a whole number" if isinstance(info, inspect.IntType) else "a number"
            if info.ge is not None and info.le is not None:
                return f"{number} from {_bound(info.ge)} to {_bound(info.le)}"
            limits = {"at least": info.ge, "over": info.gt, "at most": info.le, "under": info.lt}
            return ", ".join([number, *(f"{w} {x:,}" for w, x in limits.items() if x is not None)])
        case inspect.LiteralType():
            return " or ".join(map(repr, info.values))
        case inspect.UnionType():
            return ", or ".join(map(_wanted, info.types))
        case inspect.TupleType():
            return f"a list of {len(info.item_types)}: {'; '.join(map(_wanted, info.item_types))}"
        case inspect.CollectionType():
            limits = {"at least": info.min_length, "at most": info.max_length}
            length = " and ".join(f"{word} {x}" for word, x in limits.items() if x)
            return f"a list of {length}" if length else "a list"
        case _:
            is_table = isinstance(info, (*_RECORDS, inspect.DictType))
            return "a table" if is_table else _WORDS.get(type(info), "of another kind")
