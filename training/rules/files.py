"""Finding what belongs to a user's rule: its description, and its maker of scenes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from solvers.errors import Error
from training.settings import read_settings


def file_of(reference: str) -> Path:
    """The file in a text such as `my_rule.py:step`."""
    return Path(reference.rpartition(":")[0] or reference)


def description_beside(source: Path) -> Path:
    """Where the description of a rule's file or a recording lies by default."""
    return source.resolve().with_suffix(".toml")


def located(scenes: str, description: Path) -> str:
    """A description's `scenes`, whose file may be named from here or from the description."""
    return str(description.parent / scenes) if scenes and not file_of(scenes).exists() else scenes


def scenes_to_score_on(rule: str, about: Mapping[str, Any]) -> str:
    """The `scenes` of a rule's description, or "" if it has none. `about` is its model's.

    People pass models around, so no file is run on a model's word but the rule's own.
    """
    config, source = about.get("config") if isinstance(about, Mapping) else None, file_of(rule)
    trained = str(config.get("scenes", "")) if isinstance(config, Mapping) else ""
    if file_of(trained).name == source.name:
        return f"{source}:{trained.rpartition(':')[2]}"
    beside = description_beside(source)
    described = str(read_settings(beside).get("scenes", "")) if beside.is_file() else ""
    if trained and not described:
        raise Error(
            f"this model was trained on the scenes of {trained!r}: give those as --scenes, "
            'or --scenes "" for generated ones'
        )
    return located(described, beside)
