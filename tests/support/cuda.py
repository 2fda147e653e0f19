"""`device="cuda"` without a GPU: the same kernels and the same host code, on a stand-in driver."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from nca.printers.cuda.program import H100, Target
from solvers.errors import Error

GEFORCE = Target((8, 9), 99 << 10, False)
_HERE = Path(__file__).parent
_STREAM = 0x123456789ABC  # more than 32 bits, as a real one is


def require(present, lacking):
    """Skip without it. CI installs all that the kernels' tests need, so there it fails instead."""
    if not present:
        (pytest.fail if os.environ.get("NCA_NEEDS_CUDA_TOOLS") else pytest.skip)(lacking)


def require_nvrtc():
    from nca.engines import nvrtc

    try:
        nvrtc.library()
    except Error as error:
        require(False, str(error))


def built_for_cpu(source, folder, *flags):
    """The path of a shared library."""
    require(shutil.which("c++") and os.name == "posix", "there is no C++ compiler")
    path = folder / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
    if not path.exists():
        command = ["c++", "-std=c++17", "-shared", "-fPIC", "-w", f"-I{_HERE}", *flags]
        subprocess.run([*command, "-o", path, "-xc++", "-"], input=source, text=True, check=True)
    return str(path)


@pytest.fixture(scope="session")
def _stand_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    driver = built_for_cpu('#include "cuda_driver.cpp"', folder, "-O1")
    return ctypes.CDLL(driver, ctypes.RTLD_GLOBAL), folder


@pytest.fixture
def emulated_gpu(_stand_in, monkeypatch, request):
    """Only the driver, the compiler and the tensors' device are replaced.

    It is an H100, unless a test gives another `Target` as its parameter.
    """
    import torch

    from nca.engines import cuda_driver, nvrtc, torch_engine

    driver, folder = _stand_in

    def built(source, capability):
        ((threads, name),) = re.findall(r"__launch_bounds__\((\d+).*\) (\w+)\(", source)
        entry = f"""extern "C" {{ unsigned most_threads = {threads};
            void run(Kernel *argument) {{ {name}(*argument); }} }}"""
        text = f'#include "cuda_device.hpp"\n{source}\n{entry}'
        # Or each kernel would call the first one's `Kernel::run`.
        return nvrtc.Built(built_for_cpu(text, folder, "-Wl,-Bsymbolic").encode(), "")

    stream = SimpleNamespace(cuda_stream=_STREAM, synchronize=lambda: None)
    target = getattr(request, "param", H100)
    ctypes.c_int.in_dll(driver, "shared_bytes").value = target.shared_bytes
    ctypes.c_int.in_dll(driver, "floats_per_double").value = 2 if target.quick_doubles else 64
    monkeypatch.setattr(cuda_driver, "library", lambda: driver)
    monkeypatch.setattr(cuda_driver, "gpu", lambda index: cuda_driver.Gpu(0))
    monkeypatch.setattr(nvrtc, "built", built)
    monkeypatch.setattr(torch_engine, "usable_device", lambda name: torch.device("cpu"))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    return driver
