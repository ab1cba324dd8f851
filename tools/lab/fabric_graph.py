# SPDX-License-Identifier: GPL-2.0
"""`simctl fabric --format dot`: a picture for Graphviz, with a box around each plane's switches."""

from collections.abc import Iterator
from typing import Any

DOWN = ", color=red, fontcolor=red, style=dashed, label=down"


def _quoted(text: str) -> str:
    """A description is anyone's text. In a label, Graphviz also reads HTML's entities."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _lines(planes: list[dict[str, Any]]) -> Iterator[str]:
    # An adapter is one node, however many planes reach it.
    adapters = {each["guid"]: each for plane in planes for each in plane["adapters"]}
    for guid, adapter in adapters.items():
        style = ", style=bold" if "device" in adapter else ""
        yield f'"{guid}" [label={_quoted(adapter["description"])}{style}]'
    for plane in planes:
        yield f'subgraph cluster_{plane["plane"]} {{'
        yield f'  label="plane {plane["plane"]}"'
        for switch in plane["switches"]:
            yield f'  "{switch["guid"]}" [label={_quoted(switch["description"])}, shape=box]'
        yield "}"
        for cable in plane["cables"]:
            one, other = cable["ends"]
            ports = f'taillabel={one["port"]}, headlabel={other["port"]}'
            yield f'"{one["guid"]}" -- "{other["guid"]}" [{ports}{"" if cable["up"] else DOWN}]'


def dot(survey: dict[str, Any]) -> str:
    return "graph fabric {\n" + "".join(f"  {line}\n" for line in _lines(survey["planes"])) + "}\n"
