"""The C# library, laid out as a Unity package. Unity leaves the folders that end in ~ alone."""

from pathlib import Path

from nca.export import c, tools
from nca.export.header import Function, Header
from nca.export.text import Files, Vectors
from nca.game.core import Snapshot
from nca.printers.simulation import Simulation
from nca.printers.template import filled
from solvers import units

_HERE = Path(__file__).parent
_AS_THEY_ARE = {  # by folder
    "": ("package.json",),
    "Runtime/": (
        *("NcaWorld.asmdef", "Exported.cs", "MaterialId.cs", "Parcel.cs", "Values.cs"),
        *("World.cs", "World.Edits.cs", "World.Fixtures.cs", "World.Reads.cs"),
        *("WorldHandle.cs", "JobThreads.cs"),
    ),
    "Runtime/Unity/": ("NcaWorldBehaviour.cs",),
    "Godot~/": ("NcaWorldNode.cs",),
    "Dotnet~/": ("NcaWorld.csproj",),
    "Selftest~/": ("Selftest.cs", "Selftest.csproj"),
}
# The structs are in Parcel.cs, Values.cs and WorldHandle.cs.
_TYPES = {
    **{"char": "byte", "uint8_t": "byte", "int32_t": "int", "uint32_t": "uint"},
    **{"int64_t": "long", "uint64_t": "ulong", "size_t": "UIntPtr", "nca_event": "WatchEvent"},
    **{"nca_world*": "WorldHandle", "nca_world**": "IntPtr*", "nca_job_runner*": "IntPtr"},
}
_RENAMED = {"side": "edge"}  # Godot has a Side, and a script uses both namespaces
# One is called as a handle is released, and the other from within a call that holds it.
_WITHOUT_HANDLE = ("nca_destroy", "nca_run_job")


def files(simulation: Simulation, start: Snapshot, vectors: Vectors) -> Files:
    """The package, the C export that its plug-in is built from, a world, and the self-test."""
    native = c.files(simulation, start, vectors)
    return {
        **{
            folder + name: (_HERE / name).read_text("utf-8")
            for folder, names in _AS_THEY_ARE.items()
            for name in names
        },
        **{f"Native~/{name}": content for name, content in native.items()},
        "Runtime/Native.cs": _declarations(Header.of(str(native["nca.h"]))),
        "Resources/NcaLevel.bytes": native["world.bin"],
        "build.sh": filled(_HERE / "build.sh", advice=tools.C_COMPILER.advice),
        "selftest.sh": filled(_HERE / "selftest.sh", advice=tools.CSHARP.advice),
        "README.md": filled(_HERE / "README.md", **vectors.summary(simulation)),
    }


def _declarations(header: Header) -> str:
    enums = [
        f"    public enum {_pascal(name)}\n    {{\n"
        + "".join(f"        {_pascal(member)} = {value},\n" for member, value in members.items())
        + "    }"
        for name, members in header.enums.items()
    ]
    numbers = header.numbers | {"ticks_per_second": units.TICKS_PER_SECOND}
    return filled(
        _HERE / "Native.cs",
        enums="\n\n".join(enums),
        numbers="\n".join(
            f"        public const int {_pascal(k)} = {x};" for k, x in numbers.items()
        ),
        room_temperature=units.ROOM_TEMPERATURE,
        functions="\n\n".join(map(_import, header.functions)),
    )


def _import(function: Function) -> str:
    """Every type is blittable. A string stays a pointer, or the runtime would free it."""
    listed = ", ".join(f"{_type(kind)} {name}" for name, kind in function.parameters.items())
    if function.name in _WITHOUT_HANDLE:
        listed = listed.replace("WorldHandle", "IntPtr")
    return (
        "        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]\n"
        f"        public static extern {_type(function.result)} {function.name}({listed});"
    )


def _type(declared: str) -> str:
    if declared in _TYPES:
        return _TYPES[declared]
    if declared.endswith("*"):
        return f"{_type(declared[:-1])}*"
    return _pascal(declared[4:]) if declared.startswith("nca_") else declared


def _pascal(name: str) -> str:
    return _RENAMED.get(name, name).title().replace("_", "")
