"""What cmake/Cuda.cmake makes of a toolkit, of which these tests lay out a stub without a compiler."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import TIMEOUT

MODULE = Path(__file__).resolve().parents[2] / "cmake" / "Cuda.cmake"
PROJECT = f"""cmake_minimum_required(VERSION 3.20)
project(stub NONE)
set(TGPIPE_CUDA ON)
set(TGPIPE_NCCL ON)
set(CMAKE_MODULE_PATH ${{PROJECT_SOURCE_DIR}})
set(CMAKE_FIND_ROOT_PATH ${{PROJECT_SOURCE_DIR}})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(NCCL_LIBRARY nccl CACHE STRING "")
include("{MODULE}")
message("NCCL: ${{TGPIPE_NCCL_FOUND}}")
"""
FIND_TOOLKIT = """set(CUDAToolkit_FOUND ON)
set(CUDAToolkit_INCLUDE_DIRS ${PROJECT_SOURCE_DIR})
set(CUDAToolkit_NVCC_EXECUTABLE false)
add_library(CUDA::cublas INTERFACE IMPORTED)
"""


def configure(place, files):
    files |= {"CMakeLists.txt": PROJECT, "FindCUDAToolkit.cmake": FIND_TOOLKIT}
    for name, text in files.items():
        (place / name).write_text(text)
    command, env = ["cmake", "-S", place, "-B", place / "build"], os.environ | {"CUDACXX": "false"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT, check=True)
    return result.stdout + result.stderr


def test_a_toolkit_without_curand_is_named(tmp_path):
    assert "curand_philox4x32_x.h" in configure(tmp_path, {})


@pytest.mark.parametrize(("version", "found"), [(2708, "OFF"), (21304, "OFF"), (21403, "ON")])
def test_nccl_must_leave_sigusr1_alone(tmp_path, version, found):
    header = f"#define NCCL_VERSION_CODE {version}\nconst char *ncclGetLastError(ncclComm_t comm);\n"
    output = configure(tmp_path, {"curand_philox4x32_x.h": "", "nccl.h": header})
    assert f"NCCL: {found}" in output
    assert ("older than 2.14" in output) == (found == "OFF")
