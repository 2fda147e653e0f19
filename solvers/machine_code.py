"""From LLVM's text to code that runs, with a cache on disk that can never stop a run.

numba is not imported here. Importing it takes longer than all the rest of a game's start, and code
that is in the cache does not need it.
"""

import hashlib
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from solvers.compiling import announce
from solvers.errors import Error
from solvers.files import replacing

binding.initialize_native_target()
binding.initialize_native_asmprinter()

# This machine's, unless numba's variables name another.
CPU = os.environ.get("NUMBA_CPU_NAME", binding.get_host_cpu_name())
FEATURES = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if CPU == "generic" else binding.get_host_cpu_features().flatten()
)
ENTRY = "entry"  # the one function that is called from outside

_loaded: dict[str, tuple[int, Any]] = {}  # by file name: an address, and what keeps its code alive
_LOCK = threading.Lock()


def cached(name: str, digest: str) -> int | None:
    """The address of code that has been compiled before, in any process."""
    file = _file_name(name, digest)
    for folder in () if file in _loaded else _folders():
        with suppress(OSError):
            data = (folder / file).read_bytes()
            if hashlib.sha256(data[32:]).digest() == data[:32]:  # or loading it could crash
                return _load(file, data[32:])
    return _loaded[file][0] if file in _loaded else None


def compile_modules(name: str, digest: str, modules: Sequence[str], effort: int = 3) -> int:
    """Compile and cache modules that define `ENTRY`. `digest` must differ whenever they do.

    `effort` is LLVM's level of optimisation, from 0 to 3.
    """
    announce(name)
    context, machine = binding.create_context(), _target_machine(effort)
    with binding.parse_assembly(modules[0], context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        for text in modules[1:]:
            module.link_in(binding.parse_assembly(text, context))
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != ENTRY:
                value.linkage = "internal"
        passes = binding.create_pass_builder(machine, binding.PipelineTuningOptions(effort))
        passes.getModulePassManager().run(module, passes)
        code = machine.emit_object(module)
    file = _file_name(name, digest)
    for folder in _folders():
        with suppress(OSError, Error):  # there may be nowhere to write
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / file) as draft:
                draft.write(hashlib.sha256(code).digest() + code)
            break
    return _load(file, code)


def _file_name(name: str, digest: str) -> str:
    facts = digest, binding.get_process_triple(), CPU, FEATURES, llvmlite.__version__
    return f"{name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}.code"


def _folders() -> list[Path]:
    """Where numba keeps its own cache: beside the package, if that can be written to."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "nca-world")]
    return [Path(__file__).parent / "__pycache__", Path(os.path.expanduser("~/.cache/nca-world"))]


def _target_machine(effort: int = 3) -> Any:
    target = binding.Target.from_triple(binding.get_process_triple())
    reloc = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(CPU, FEATURES, effort, reloc, "jitdefault", jit=True)


def _load(file: str, code: bytes) -> int:
    with _LOCK:
        if file not in _loaded:
            engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[file] = engine.get_function_address(ENTRY), engine
        return _loaded[file][0]
