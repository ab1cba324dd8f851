# SPDX-License-Identifier: GPL-2.0
"""`make fuzz`: builds the libFuzzer targets with ASan and UBSan, and runs each for a while."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import builds, cache, kernels, options, packages
from lab import root as roots
from lab.report import say, show
from lab.root import Root

COMPILER = "clang++-19"
PACKAGES = ["libclang-rt-dev"]
DIRECTORY = cache.PROJECT / "tools/testing/fuzz"
SOURCES = (*builds.TOOL_SOURCES, "core", "include")
FLAGS = (
    "-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
)
BUILD = f"""
test -e out/build.ninja || cmake -G Ninja -S tools -B out -DCMAKE_CXX_COMPILER={COMPILER} \\
    -DPLANAR_FUZZ=ON -DMLX5_HEADERS="$1" -DCMAKE_CXX_FLAGS="$2"
shift 2; ninja -C out "$@"
"""
TOPOLOGY = """switchguid=0x2(2)
Switch 8 "S-02" # "leaf" enhanced port 0 lid 1 lmc 0
[1] "H-04"[1](5) # "host" lid 2 4xNDR

caguid=0x4
Ca 1 "H-04" # "host"
[1](5) "S-02"[1] # lid 2 lmc 0 "leaf" lid 1 4xNDR
"""


def _seed(directory: Path) -> None:
    shutil.copytree(options.HARDWARE, directory / "hardware", dirs_exist_ok=True)
    (directory / "topology/seed").write_text(TOPOLOGY)


def _survives(root: Root, space: Path, name: str, seconds: str) -> bool:
    argv = [f"out/testing/fuzz/fuzz-{name}", f"corpus/{name}", f"-max_total_time={seconds}"]
    argv += ["-max_len=2048", "-timeout=20", f"-artifact_prefix={space}/{name}-"]
    command = root.sandbox.command(argv, writable=[space], cwd=space)
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    lines = done.stderr.splitlines()
    if done.returncode:
        show("\n".join(line for line in lines if not line.startswith("#")))
    say(f"{name}: {'FAILED' if done.returncode else lines[-1]}")
    return done.returncode == 0


def run(seconds: str) -> int:
    base = roots.prepare()
    root = packages.add(base, PACKAGES)
    names = sorted(path.stem for path in DIRECTORY.glob("*.cpp"))
    headers = kernels.debian(base, "6.12").mlx5_headers
    with builds.workspace("fuzz", root.entry.name, SOURCES, cache.PROJECT) as space:
        targets = [builds.JOBS, *(f"fuzz-{name}" for name in names)]
        argv = ["sh", "-ec", BUILD, "sh", str(headers), FLAGS, *targets]
        space.build(
            "the fuzz targets", root.sandbox.command(argv, writable=[space.path], cwd=space.path)
        )
        for name in names:
            (space.path / "corpus" / name).mkdir(parents=True, exist_ok=True)
        _seed(space.path / "corpus")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = list(
                pool.map(lambda name: _survives(root, space.path, name, seconds), names)
            )
    return 0 if all(outcomes) else 1
