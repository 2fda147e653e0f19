"""Reads nca.h, so that no binding declares a call or a constant by hand."""

import re
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?\*/", re.S)
_FUNCTION = re.compile(r"^NCA_API ([^(]*?)(nca_\w+)\((.*?)\);", re.M | re.S)
_ENUM = re.compile(r"enum \{(.*?)\} ?(\w*);", re.S)
_NUMBER = re.compile(r"^#define NCA_(\w+) \(?(-?\d+)\)?\s*$", re.M)
_LAST_WORD = re.compile(r"(.*?)(\w+)\s*", re.S)


class Function(NamedTuple):
    """Its types are spelled with no `const` and no space, such as "char*"."""

    name: str
    result: str
    parameters: dict[str, str]  # each one's type


class Header(NamedTuple):
    """Constants are in lower case, and have lost their prefix: `NCA_BY_DIG` is "dig"."""

    functions: list[Function]
    enums: dict[str, dict[str, int]]  # the one with no name is "quantity"
    numbers: dict[str, int]

    @classmethod
    def of(cls, text: str) -> "Header":
        """From the text of an export's nca.h."""
        text = _COMMENT.sub("", text)
        return cls(
            [_function(*found) for found in _FUNCTION.findall(text)],
            {name[4:] or "quantity": _members(body) for body, name in _ENUM.findall(text)},
            {name.lower(): int(value) for name, value in _NUMBER.findall(text)},
        )


def _function(result: str, name: str, parameters: str) -> Function:
    declared = [x for x in map(_LAST_WORD.fullmatch, parameters.split(",")) if x and x[1]]
    return Function(name, _type(result), {x[2]: _type(x[1]) for x in declared})


def _type(declared: str) -> str:
    return "".join(declared.replace("const ", "").split())


def _members(body: str) -> dict[str, int]:
    found, value = {}, -1
    for name, given in re.findall(r"NCA_(?:BY_)?(\w+)(?: = (-?\d+))?", body):
        found[name.lower()] = value = int(given or value + 1)
    return found
