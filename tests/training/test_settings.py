"""Settings as people type them."""

import pytest

import nca
from training.rules.config import RuleConfig
from training.settings import parse_assignments, read_settings


@pytest.mark.parametrize("depth", [400, 2000])
@pytest.mark.parametrize("kind", ["lists", "tables", "keys"])
def test_a_setting_that_is_nested_too_deeply_is_refused_in_one_line(tmp_path, kind, depth):
    text = {
        "lists": "=" + "[" * depth + "]" * depth,
        "tables": "=" + "{a=" * depth + "1" + "}" * depth,
        "keys": ".a" * depth + "=1",
    }[kind]
    (path := tmp_path / "deep.toml").write_text(text := "materials.water.density" + text)
    for read in (lambda: parse_assignments([text, text]), lambda: read_settings(path)):
        with pytest.raises(nca.Error, match=r"\A.{10,400}\Z"):
            RuleConfig.of({"mass": {"water": {"array": "water"}}}, read())


def test_a_number_of_thousands_of_digits_is_refused():
    with pytest.raises(nca.Error, match="steps must be a whole number"):
        RuleConfig.of(parse_assignments(["steps=" + "9" * 5000]))
