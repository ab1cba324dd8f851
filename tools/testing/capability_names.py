# SPDX-License-Identifier: GPL-2.0
"""The capabilities that the drivers' source tests, each as `layout.field` of mlx5_ifc.h."""

import re
from collections.abc import Iterator
from pathlib import Path


KERNEL_DIRECTORIES = (
    "drivers/infiniband/hw/mlx5",
    "drivers/net/ethernet/mellanox/mlx5/core",
    "include/linux/mlx5",
)

ARGUMENT = r"(?:[^(),]|\([^()]*\))*"
FIELD = r"\s*([\w.\s]+?)\s*(?:\[\w+\])?"
DEFINITION = re.compile(r"^#define (MLX5_(?:VFIO_)?CAP\w+)\(\w+, (\w+)\b(.*)", re.MULTILINE)
USE = re.compile(rf"\b(MLX5_(?:VFIO_)?CAP\w+)\({ARGUMENT},{FIELD}[,)]")
# Some code reads a reply to QUERY_HCA_CAP without those macros.
READ = re.compile(rf"_GET(?:64)?\((\w+_caps?(?:_2)?),{ARGUMENT},{FIELD}\)")
READ_IN_REPLY = re.compile(rf"_GET(?:64)?\(query_hca_cap_out,{ARGUMENT},\s*capability\.{FIELD}\)")
REQUIRED_BY_STEERING = re.compile(rf"\bFS_CAP\({FIELD}\)")
MACRO_PARAMETERS = {"cap", "f", "field", "fld", "reg"}
# libmlx5 has its own names for these layouts.
LAYOUTS = {"roce_caps": "roce_cap", "qos_caps": "qos_cap", "crypto_caps": "crypto_cap"}


def _prefix(macro: str, definitions: dict[str, tuple[str, str]]) -> str:
    """The layout, and the structures within it, in which a macro looks for its field."""
    parameter, body = definitions[macro]
    if direct := re.search(rf"_(?:GET|GET64|ADDR_OF)\((\w+),.*?([\w.]*)\b{parameter}\)", body):
        return f"{direct[1]}.{direct[2]}"
    inner = re.search(rf"(MLX5_CAP\w+)\(\w+, ([\w.]*)\b{parameter}\)", body)
    assert inner, f"what does {macro} read?"
    return _prefix(inner[1], definitions) + inner[2]


def _mentions(text: str) -> Iterator[str]:
    definitions = {macro: (parameter, body) for macro, parameter, body in DEFINITION.findall(text)}
    yield from (_prefix(macro, definitions) + field for macro, field in USE.findall(text))
    yield from (f"{layout}.{field}" for layout, field in READ.findall(text))
    yield from READ_IN_REPLY.findall(text)
    yield from (f"flow_table_nic_cap.{field}" for field in REQUIRED_BY_STEERING.findall(text))


def named_in(*directories: Path) -> set[str]:
    files = [file for directory in directories for file in directory.rglob("*.[ch]")]
    text = "\n".join(file.read_text(errors="replace") for file in files).replace("\\\n", " ")
    names = ["".join(name.split()).split(".") for name in _mentions(text)]
    return {
        ".".join([LAYOUTS.get(layout, layout), *path])
        for layout, *path in names
        if path and path[-1] not in MACRO_PARAMETERS
    }
