# SPDX-License-Identifier: GPL-2.0
"""The project's own lint finds what it is for. `make lint` runs it on the checkout."""

from graphlib import CycleError

import pytest
from develop import conventions


def project(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.mark.parametrize(
    "file, spelled, header, is_allowed",
    [
        ("hw/mlx5/umr/a.cpp", '"../fw/b.hpp"', "hw/mlx5/fw/b.hpp", True),
        ("hw/mlx5/fw/a.cpp", '"../umr/b.hpp"', "hw/mlx5/umr/b.hpp", False),
        ("hw/mlx5/port/a.hpp", '"../user/b.hpp"', "hw/mlx5/user/b.hpp", False),
        ("hw/mlx5/qp/a.cpp", '"../adapter.hpp"', "hw/mlx5/adapter.hpp", False),
        ("hw/mlx5/shim/a.c", '"../fw/b.h"', "hw/mlx5/fw/b.h", False),
        ("hw/mlx5/a.cpp", "<planar/internal/core.h>", "include/planar/internal/core.h", False),
        ("core/a.cpp", "<planar/internal/core.h>", "include/planar/internal/core.h", True),
        ("core/a.cpp", '"../hw/mlx5/api/b.h"', "hw/mlx5/api/b.h", False),
        ("tools/sim/src/nic/a.cpp", '"adapter/b.h"', "tools/sim/src/adapter/b.h", False),
        ("tools/sim/src/adapter/a.cpp", '"nic/b.h"', "tools/sim/src/nic/b.h", True),
    ],
)
def test_include_goes_only_downwards(tmp_path, file, spelled, header, is_allowed):
    files = {file: f"#include <bit>\n#include {spelled}\n", header: ""}
    finding = f"{file}:2: {file.rpartition('/')[0]}/ may not include {header}"
    found = list(conventions.wrong_includes(project(tmp_path, files)))
    assert found == ([] if is_allowed else [finding])


def test_new_folder_needs_its_place_among_the_rooms(tmp_path):
    [finding] = conventions.wrong_includes(project(tmp_path, {"hw/mlx5/attic/box.cpp": ""}))
    assert "hw/mlx5/attic/ is no room" in finding


def test_rooms_cannot_include_each_other(tmp_path):
    with pytest.raises(CycleError):
        list(conventions.wrong_includes(tmp_path, {"a": {"b"}, "b": {"a"}}))


@pytest.mark.parametrize(
    "code, is_silent",
    [
        ("return Error::invalid;", True),
        ("return fits ? Result<>{}\n    : Error::invalid;", True),
        ("return is_full ? Error::no_memory : post();", True),
        ("status = Error::io;", True),
        ("return Result<>{Error::io};", True),
        ('return REFUSE(Error::invalid, "why");', False),
        ("return error == Error::io || error != Error::no_memory;", False),
    ],
)
def test_error_that_starts_here_says_why(tmp_path, code, is_silent):
    found = list(conventions.silent_refusals(project(tmp_path, {"hw/mlx5/qp/a.cpp": code})))
    line = code.count("\n") + 1
    assert found == ([f"hw/mlx5/qp/a.cpp:{line}: say why, with REFUSE"] if is_silent else [])
