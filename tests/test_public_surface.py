"""What version 1 offered is still there: calls, import paths, commands and the C API.

fixtures/v1/surface.txt is the record. Additions pass. A removal, a rename, a reordering of
positional arguments or a changed default fails, and is named.
"""

import ast
import inspect
import pkgutil
import re
from pathlib import Path

import pytest
import typer

import nca
from nca.export import export
from training.cli import app

TESTS = Path(__file__).parent
Parameter = inspect.Parameter
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
SOME_DEFAULT = "..."  # stands for one that has no literal, such as a function


def recorded(section):
    """The lines under a `[section]` of the record."""
    text = (TESTS / "fixtures" / "v1" / "surface.txt").read_text(encoding="utf-8")
    lines = text.partition(f"\n[{section}]\n")[2].partition("\n[")[0].splitlines()
    assert lines, f"the record has no [{section}]"
    return [line for line in lines if line and not line.startswith("# ")]


# Python


def default_text(value):
    """A default as the record writes it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    plain = isinstance(value, bool | int | float | str | tuple | list | dict | None)
    return repr(value) if plain else SOME_DEFAULT


def parameters_of(owner, name):
    """What a caller passes to a function, a class or a method, with the defaults as text."""
    parameters = list(inspect.signature(getattr(owner, name)).parameters.values())
    if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, name)):
        parameters = parameters[1:]  # self
    return [
        x if x.default is x.empty else x.replace(default=default_text(x.default))
        for x in parameters
    ]


def parameters_in(text):
    """The same, from the record's `(a, b=1, *, c=None)`."""
    arguments = ast.parse(f"def call{text}: pass").body[0].args
    named = [(x, Parameter.POSITIONAL_ONLY) for x in arguments.posonlyargs]
    named += [(x, Parameter.POSITIONAL_OR_KEYWORD) for x in arguments.args]
    defaults = [None] * (len(named) - len(arguments.defaults)) + arguments.defaults
    named += [(x, Parameter.KEYWORD_ONLY) for x in arguments.kwonlyargs]
    parameters = [
        Parameter(x.arg, kind, default=ast.unparse(default) if default else Parameter.empty)
        for (x, kind), default in zip(named, defaults + arguments.kw_defaults, strict=True)
    ]
    rest = zip((arguments.vararg, arguments.kwarg), VARIADIC, strict=True)
    return parameters + [Parameter(x.arg, kind) for x, kind in rest if x]


def broken_arguments(old, new):
    """Each way in which a call that fitted the `old` parameters would now fail or differ."""
    now = {x.name: x for x in new if x.kind not in VARIADIC}
    places = [x.name for x in new if x.kind in POSITIONAL]
    for place, was in enumerate(old):
        if was.kind in VARIADIC:
            if all(x.kind != was.kind for x in new):
                yield f"no longer takes {was}"
        elif was.name not in now:
            yield f"lost its argument {was.name}"
        elif was.kind in POSITIONAL and places[place : place + 1] != [was.name]:
            yield f"no longer takes {was.name} as argument {place + 1}"
        elif now[was.name].kind == Parameter.POSITIONAL_ONLY != was.kind:
            yield f"no longer takes {was.name} by name"
        elif was.default is not was.empty and now[was.name].default is was.empty:
            yield f"now needs {was.name}"
        elif was.default not in (was.empty, SOME_DEFAULT, default := now[was.name].default):
            yield f"changed the default of {was.name} from {was.default} to {default}"
    for name in now.keys() - {x.name for x in old}:
        if now[name].default is Parameter.empty:
            yield f"needs a new argument, {name}"


def has_field(owner, name):
    """Whether a class declares an attribute that only its instances hold."""
    bases = owner.__mro__ if inspect.isclass(owner) else ()
    return any(name in inspect.get_annotations(base) for base in bases)


def path_in(line):
    return re.match(r"[\w.]+", line)[0]


def broken_python(line):
    """Each way in which today's code fails one line of the record."""
    path = path_in(line)
    parent, _, name = path.rpartition(".")
    rest = line.removeprefix(path)
    try:
        owner = pkgutil.resolve_name(parent)
        if not rest and has_field(owner, name):
            return
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        yield "is gone"
        return
    if rest.startswith("("):
        if callable(found):
            yield from broken_arguments(parameters_in(rest), parameters_of(owner, name))
        else:
            yield "can no longer be called"
    elif rest.startswith(" is a "):
        if not issubclass(found, pkgutil.resolve_name(base := rest.removeprefix(" is a "))):
            yield f"is no longer a {base}"
    elif rest.startswith(" holds "):
        lost = [x for x in rest.removeprefix(" holds ").split(", ") if x not in found]
        yield from (f"no longer holds {x}" for x in lost)
    elif rest.startswith(" = "):
        if default_text(found) != rest.removeprefix(" = "):
            yield f"changed from {rest.removeprefix(' = ')} to {found!r}"
    elif name.startswith("__"):
        if found is getattr(object, name, None):
            yield "is gone"
    elif inspect.isfunction(found) or inspect.ismethod(found):
        yield "was a value, and must now be called"


def python_breaks(lines):
    return [f"{path_in(line)} {why}" for line in lines for why in broken_python(line)]


def assert_none(breaks):
    assert not breaks, "\n".join(["version 1's promises are broken:", *breaks])


def test_every_released_call_and_import_path_still_works():
    assert_none(python_breaks(recorded("python")))


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("nca.Planet()", "is gone"),
        ("nca.no_module.World", "is gone"),
        ("nca.World.fly(x, y)", "is gone"),
        ("nca.Room.doors", "is gone"),
        ("nca.Batch.__add__", "is gone"),
        ("nca.Batch.__lt__", "is gone"),
        ("nca.World.tick()", "can no longer be called"),
        ("nca.World.checksum", "was a value, and must now be called"),
        ("nca.World.step(ticks=1, quietly=False)", "lost its argument quietly"),
        ("nca.World.step(ticks=2)", "changed the default of ticks from 2 to 1"),
        ("nca.World.step(ticks=1, **options)", "no longer takes **options"),
        ("nca.World.room(y, x)", "no longer takes y as argument 1"),
        ("nca.World.room(x, y=0)", "now needs y"),
        ("nca.World.room(x)", "needs a new argument, y"),
        ("nca.World.load(path, engine=None, layer=None)", "no longer takes layer as argument 3"),
        ("nca.Tile(y, x, width, height)", "no longer takes y as argument 1"),
        ("nca.Error is a builtins.KeyError", "is no longer a builtins.KeyError"),
        ("nca.__all__ holds World, Planet", "no longer holds Planet"),
        ("solvers.units.KELVIN = 3", "changed from 3 to 65536"),
    ],
)
def test_a_broken_call_is_named(line, why):
    assert f"{path_in(line)} {why}" in python_breaks([line])


def test_a_new_optional_argument_breaks_nothing():
    assert not python_breaks(["nca.World.step()", "nca.World.load(path, *, engine=None)"])


# Commands


def command_lines():
    """Such as `nca run --ticks VALUE = 1000`. `<1>` is a first argument, and `...` is repeated."""
    for name, command in typer.main.get_command(app).commands.items():
        place = 0
        for x in command.params:
            spellings, value = [*x.opts, *x.secondary_opts], " VALUE"
            if x.param_type_name == "argument":
                place += 1
                spellings = [f"<{place}>"]
            elif x.is_flag:
                value = ""
            value += "..." * (x.multiple or x.nargs == -1)
            value += "" if x.required else f" = {default_text(x.default)}"
            yield from (f"nca {name} {spelling}{value}" for spelling in spellings)


def command_breaks(old_lines, new_lines):
    old, new = (
        {" ".join(x.split()[:3]): " ".join(x.split()[3:]) for x in lines}
        for lines in (old_lines, new_lines)
    )
    commands = {flag.split()[1] for flag in old}
    for flag, was in old.items():
        if flag not in new:
            yield f"{flag} is gone"
            continue
        # A value may become repeatable, and one that was needed may get a default.
        now = new[flag] if "..." in was else new[flag].replace("VALUE...", "VALUE")
        if was not in (now, now.partition(" = ")[0]):
            yield f"{flag} changed from '{was}' to '{new[flag]}'"
    for flag in new.keys() - old.keys():
        if flag.split()[1] in commands and "=" not in new[flag]:
            yield f"{flag} is new, and has no default"


def test_every_released_command_still_takes_its_flags():
    assert_none(list(command_breaks(recorded("commands"), command_lines())))


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (["--a VALUE = 1"], ["--b VALUE = 1"], ["--a is gone"]),
        (["--a VALUE = 1"], ["--a VALUE = 2"], ["--a changed from 'VALUE = 1' to 'VALUE = 2'"]),
        (["--a VALUE = 1"], ["--a VALUE"], ["--a changed from 'VALUE = 1' to 'VALUE'"]),
        (["--a = False"], ["--a VALUE = False"], ["--a changed from '= False' to 'VALUE = False'"]),
        (["<1> VALUE..."], ["<1> VALUE"], ["<1> changed from 'VALUE...' to 'VALUE'"]),
        (["<1> VALUE"], ["<1> VALUE", "<2> VALUE"], ["<2> is new, and has no default"]),
        (["<1> VALUE"], ["<1> VALUE... = None", "--b VALUE = 1"], []),
    ],
)
def test_a_broken_flag_is_named_and_a_new_one_passes(old, new, breaks):
    old, new, breaks = ([f"nca run {x}" for x in lines] for lines in (old, new, breaks))
    assert list(command_breaks(old, new)) == breaks


# C

# Their values count a table's materials and the ledger's causes, which may both grow.
COUNTS = ("NCA_MATERIALS", "NCA_BY_ANYTHING")


def c_lines(header):
    """A header's macros, enumerators, types and functions, one a line."""
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    for name, value in re.findall(r"^#define (NCA_\w+) +(\S.*?) *$", header, re.M):
        yield f"#define {name}" + f" {value}" * (name not in COUNTS)
    text = " ".join(re.sub(r"^#.*", "", header, flags=re.M).split())
    for body, kind in re.findall(r"typedef enum \{(.*?)\} (\w+);", text):
        value = -1
        for name, given in re.findall(r"(NCA_\w+)(?: = (-?\d+))?", body):
            value = int(given) if given else value + 1
            yield f"{kind} {name}" + f" = {value}" * (name not in COUNTS)
    yield from re.findall(r"typedef struct (?:\{.*?\}|\w+) \w+;", text)
    yield from re.findall(r"NCA_API (.*?;)", text)


def c_breaks(old_lines, header):
    def typed(line):
        """A caller in C never names an argument."""
        return re.sub(r"(?<=[ *])\w+(?=[,)])", "", line)

    now = {typed(line) for line in c_lines(header)}
    return [f"{line} is gone or differs" for line in old_lines if typed(line) not in now]


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    table = nca.World.from_text(".", "reference").materials.inert()
    export(nca.World.from_text("~.", "compiled", materials=table), "c", folder, [], ticks=0)
    return (folder / "nca.h").read_text(encoding="utf-8")


def test_every_released_c_declaration_is_still_in_the_header(header):
    assert_none(c_breaks(recorded("c"), header))


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("nca_step(", "nca_advance(", "void nca_step("),
        ("int ticks", "long ticks", "void nca_step("),
        ("NCA_TOP, NCA_BOTTOM", "NCA_BOTTOM, NCA_TOP", "nca_side NCA_TOP = 0"),
        ("uint64_t low;", "uint64_t low; int more;", "typedef struct { int64_t high;"),
        ("NCA_NONE (-1)", "NCA_NONE 255", "#define NCA_NONE"),
    ],
)
def test_a_broken_c_declaration_is_named(header, old, new, broken):
    assert c_breaks(recorded("c"), header.replace(old, new))[0].startswith(broken)


def test_a_new_c_function_or_last_enumerator_breaks_nothing(header):
    wider = header.replace("NCA_RIGHT }", "NCA_RIGHT, NCA_BACK }").replace("int ticks", "int count")
    assert not c_breaks(recorded("c"), wider + "NCA_API void nca_more(void);")


# What the manual read from values whose classes have no public path


def test_the_values_that_the_manual_took_apart_still_have_their_parts():
    import torch

    from nca.model import shipped_model
    from nca.network import Network
    from nca.torch_ops import SmoothOps, tensors_of
    from solvers.cells import describe
    from solvers.state import stack
    from solvers.units import KELVIN

    world = nca.World.from_text("#=", "reference", temperature=[[300, 400]])
    assert world.materials["ice"].start_temperature == 263.15
    assert world.materials["granite"].density == world.materials.rows["granite"]["density"] == 2600

    state = stack([world.state()] * 3)
    terrain, fields = tensors_of(state, dtype=torch.float32)
    assert state.shape == terrain.mass.shape == (3, 1, 2)
    terrain = terrain._replace(conductivity=terrain.conductivity * 0, capacity=terrain.capacity * 2)
    fields = fields._replace(energy=fields.energy * 3)
    fields = Network.from_model(shipped_model())(terrain, fields, state.properties()).fields
    kelvin = describe(SmoothOps(), terrain, fields, state.properties()).temperature / KELVIN
    assert kelvin[0, 0].tolist() == pytest.approx([450, 600], rel=1e-4)


# The page


def page_rows():
    """Each row of the page's tables: what its first cell names, and all else that it names."""
    page = (TESTS.parent / "docs" / "api.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|(.*)\|$", page, re.M)
    return {
        name: re.findall(r"`(.*?)`", rest)
        for first, rest in rows
        for name in re.findall(r"`(.*?)`", first)
    }


def test_the_page_lists_all_that_is_recorded():
    rows, lines, missing = page_rows(), recorded("python"), []
    calls = {path_in(x): x.removeprefix(path_in(x)) for x in lines if x.endswith(")")}
    for path in map(path_in, lines):
        parent, _, name = path.rpartition(".")
        fields = [x.name for x in parameters_in(calls.get(parent, "()"))]
        if not (path in rows or name in (*rows.get(parent, ()), *fields) or name.startswith("__")):
            missing.append(path)
    for _, command, flag, *_ in map(str.split, recorded("commands")):
        if flag.startswith("--") and flag not in rows.get(f"nca {command}", ()):
            missing.append(f"nca {command} {flag}")
    functions = re.findall(r"\bnca_(\w+)\(", "\n".join(recorded("c")))
    assert missing + [f"nca_{x}" for x in functions if x not in rows["nca_"]] == []


def test_all_that_the_page_lists_exists(header):
    flags, missing = {" ".join(line.split()[:3]) for line in command_lines()}, []
    for first, names in page_rows().items():
        if first == "nca_":
            missing += [x for x in names if f"nca_{x}(" not in header]
        elif first.startswith("nca "):
            missing += [f"{first} {x}" for x in names if f"{first} {x}" not in flags]
        else:
            paths = [first, *(f"{first}.{x}" for x in names)]
            missing += [x for x in paths if "is gone" in broken_python(x)]
    assert missing == []
