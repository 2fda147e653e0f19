"""Files of source text with holes in them."""

from pathlib import Path
from string import Template

FORMAT_VERSION = 1  # of an export's vectors.json and layout.json


def filled(template: Path, **values: object) -> str:
    """A file's text, with each $name replaced."""
    return Template(template.read_text(encoding="utf-8")).substitute(values)
