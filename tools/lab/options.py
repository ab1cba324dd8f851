# SPDX-License-Identifier: GPL-2.0
"""What the user asked of a guest, checked before anything is built."""

import argparse
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import cache
from .arch import AMD64, BY_NAME, Arch
from .sandbox import hides_system

HARDWARE = Path(__file__).resolve().parent / "hardware"
BASE_SERIES = "6.12"
LARGE_PAGES = f"{BASE_SERIES}-16k"
DEBIAN_KERNEL = re.compile(rf"latest|{re.escape(LARGE_PAGES)}|[0-9]{{1,3}}(\.[0-9]{{1,3}}){{1,2}}")
DRIVERS = ("planar", "stock", "none")
KERNELS = "SERIES|latest|debug|DIR"
HOST = re.compile(r"[a-z][a-z0-9-]{0,31}")
MIB = 1 << 20
MAX_PARTITIONS = 4 * MIB
MINIMUM_MEMORY = 256 * MIB


@dataclass(frozen=True)
class Share:
    path: Path
    writable: bool


@dataclass
class Options:
    hardware: Path = HARDWARE / "xdr.toml"
    driver: str = "planar"
    kernel: str = BASE_SERIES
    # Host, option and value. A host has the values that were given for all unless it is here.
    for_hosts: tuple[tuple[str, str, str], ...] = ()
    for_all: "Options | None" = None  # what one host's options were made of
    host: str | None = None  # where a command runs
    arch: Arch = AMD64
    iommu: bool = False
    ofa_dir: Path | None = None
    module: tuple[Path, ...] = ()
    sources: Path = cache.PROJECT  # of our modules and of the emulator
    topology: Path | None = None
    sm: bool = False
    partitions: str | None = None  # the file's text
    smi: bool = False
    seed: int | None = None
    allow: tuple[str, ...] = ()
    cpus: int = 2
    # Emulated processors take turns, since QEMU can run stale code otherwise. Those who hunt
    # races or measure latency take that risk.
    is_parallel: bool = False
    plugin: str | None = None  # of QEMU's TCG, as a file in the workbench
    memory: int = 2048 * MIB
    append: tuple[str, ...] = ()
    udev: bool = False
    timeout: float | None = None
    name: str = "default"
    package: tuple[str, ...] = ()
    overlay: tuple[Path, ...] = ()
    dir: tuple[Share, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    trace: Path | None = None
    pcap: Path | None = None
    results: Path | None = None
    gdb: bool = False
    coverage: Path | None = None

    @classmethod
    def given(cls, arguments: argparse.Namespace) -> "Options":
        values = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in vars(arguments).items()
            if name in cls.__dataclass_fields__ and value is not None
        }
        return cls(**values)  # type: ignore[arg-type]

    @property
    def named_hosts(self) -> list[str]:
        return list(dict.fromkeys(host for host, _, _ in self.for_hosts))

    def of(self, host: str) -> "Options":
        common = self.for_all or self
        own: dict[str, Any] = {key: value for each, key, value in self.for_hosts if each == host}
        return replace(common, for_all=common, **own)

    def of_first(self) -> "Options":
        """Only the emulator can name the hosts, and it needs one workbench to start."""
        return self.of(self.named_hosts[0]) if self.for_hosts else self

    def shares(self) -> list[Share]:
        """The checkout, the working directory and each --dir, outermost first.

        A --dir has the last word.
        """
        here = Path.cwd()
        modes = {} if hides_system(here) else {here: True}
        modes |= {share.path: share.writable for share in self.dir}
        if not any(cache.PROJECT.is_relative_to(path) for path in modes):
            modes[cache.PROJECT] = False
        return [Share(path, modes[path]) for path in sorted(modes)]


def _bad(message: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(message)


def input_file(text: str) -> Path:
    if not os.path.exists(text) or os.path.isdir(text):
        raise _bad(f"{text}: " + ("is a directory" if os.path.isdir(text) else "no such file"))
    return Path(text)


def directory(text: str) -> Path:
    if not os.path.isdir(text):
        raise _bad(f"{text}: no such directory")
    return Path(text).resolve()


def hardware(text: str) -> Path:
    known = {
        path.stem: path for path in sorted(HARDWARE.glob("*.toml"), key=lambda path: path.stem)
    }
    if text not in known and not os.path.exists(text):
        raise _bad(f"{text} is not {', '.join(known)} or a file")
    return known.get(text) or input_file(text)


def kernel(text: str) -> str:
    """A tree that is named like a series is still a tree, as long as it is configured."""
    is_tree = text not in (BASE_SERIES, "debug") and os.path.exists(f"{text}/.config")
    if not is_tree and (text == "debug" or DEBIAN_KERNEL.fullmatch(text)):
        return text
    if not os.path.isdir(text):
        raise _bad(f"{text} is not a series such as 6.12, nor latest, debug or a kernel tree")
    return str(directory(text))


def driver(text: str) -> str:
    if text not in DRIVERS:
        raise _bad(f"{text} is not planar, stock or none")
    return text


def host(text: str) -> str:
    if not HOST.fullmatch(text.lower()):
        raise _bad(f"{text!r} is not a host's name: a letter, then letters, digits and '-'")
    return text.lower()


def _for_each_host(convert: Callable[[str], str]) -> type[argparse.Action]:
    """An option that takes VALUE for all hosts, or HOST=VALUE,... for some."""

    class Action(argparse.Action):
        def __call__(self, _: Any, into: Any, text: Any, __: str | None = None) -> None:
            try:
                if "=" not in text or os.path.isdir(text):
                    setattr(into, self.dest, convert(text))
                    return
                for part in text.split(","):
                    name, value = variable(part.strip())
                    known = getattr(into, "for_hosts", [])
                    if (host(name), self.dest) in [each[:2] for each in known]:
                        raise _bad(f"host {name} is given twice")
                    into.for_hosts = [*known, (host(name), self.dest, convert(value))]
            except argparse.ArgumentTypeError as error:
                raise argparse.ArgumentError(self, str(error)) from None

    return Action


def module(text: str) -> Path:
    path = directory(text)
    if not any((path / name).is_file() for name in ("Kbuild", "Makefile")):
        raise _bad(f"{text} has no Kbuild or Makefile")
    return path


def arch(text: str) -> Arch:
    if text not in BY_NAME:
        raise _bad(f"{text} is not {' or '.join(BY_NAME)}")
    return BY_NAME[text]


def partitions(text: str) -> str:
    """opensm itself would take a byte order mark for part of the first name."""
    try:
        with open(input_file(text), encoding="utf-8-sig", errors="replace") as file:
            content = file.read(MAX_PARTITIONS + 1)
    except OSError as error:
        raise _bad(f"{text}: {error.strerror}") from None
    if len(content) > MAX_PARTITIONS:
        raise _bad(f"{text} is larger than the limit of {MAX_PARTITIONS // MIB} MiB")
    if "\0" in content:
        raise _bad(f"{text} is not text that opensm can read; save it as UTF-8")
    return content.replace("\N{NO-BREAK SPACE}", " ")


def seed(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) >> 32:
        raise _bad(f"{text} is not a number from 0 to {2**32 - 1}")
    return int(text)


def queue_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,8}|0x[0-9a-f]{1,6}", text.lower()):
        raise _bad(f"{text} is not a queue's number, such as 75 or 0x4b")
    return int(text, 16 if "x" in text.lower() else 10)


def cpus(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 64:
        raise _bad(f"{text} is not a number from 1 to 64")
    return int(text)


def memory(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([MG])(?:i?B)?)?", text, re.IGNORECASE)
    size = int(float(match[1]) * (1024 if match[2] in ("G", "g") else 1)) * MIB if match else 0
    if size < MINIMUM_MEMORY:
        raise _bad(f"{text} is not a size of at least 256M, such as 512M or 4G")
    return size


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < math.inf:
        raise _bad(f"{text} is not a positive number of seconds")
    return value


def name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text, re.ASCII):
        raise _bad(f"{text!r} is not a name of letters, digits, '.', '-' and '_'")
    return text


def package(text: str) -> str:
    if text.endswith(".deb"):
        with open(input_file(text), "rb") as file:
            if not file.read(32).startswith(b"!<arch>\ndebian-binary"):
                raise _bad(f"{text} is not a Debian package")
        return os.path.abspath(text)
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", text):
        raise _bad(f"{text!r} is not a Debian package's name")
    return text


def share(text: str) -> Share:
    path = directory(re.sub(r":r[ow]$", "", text))
    if hides_system(path):
        raise _bad(f"{path} would hide the guest's own files; use --overlay")
    return Share(path, text.endswith(":rw"))


def variable(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise _bad(f"{text!r} is not KEY=VALUE")
    return key, value


def add_name(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--name", type=name, help="which guest, if several are up")


def add_host(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--host", type=host, metavar="NAME", help="which of the hardware's hosts")


def add_timeout(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="of the command")


def add_size(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--cpus", type=cpus, metavar="N")
    parser.add_argument("--memory", type=memory, metavar="SIZE")


def add_environment(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--env", type=variable, action="append", metavar="KEY=VALUE")


def add_gdb(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--gdb", action="store_true", help="stop in gdb, with the modules' symbols")


def add_arch(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--arch", type=arch, metavar="|".join(BY_NAME))


def add_kernel(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--kernel", type=kernel, metavar=KERNELS)
    add_arch(parser)


def add_results(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--results", type=Path, metavar="DIR", help="keep the log and the verdict")


def add_software(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--package", type=package, action="append", metavar="NAME|FILE.deb")
    parser.add_argument("--dir", type=share, action="append", metavar="PATH[:rw]", help="share it")
    add_environment(parser)


def add_all(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hardware", type=hardware, metavar="xdr|xdr-pair|ndr|roce|sriov|...|FILE.toml"
    )
    for option, convert, values in ("--driver", driver, "|".join(DRIVERS)), (
        "--kernel",
        kernel,
        KERNELS,
    ):
        action = _for_each_host(convert)
        parser.add_argument(option, action=action, metavar=values, help="or HOST=VALUE,...")
    add_arch(parser)
    add_host(parser)
    group = parser.add_argument_group("fabric")
    group.add_argument("--topology", type=input_file, metavar="FILE", help="from ibnetdiscover")
    group.add_argument("--sm", action="store_true", help="run opensm; wait for active ports")
    group.add_argument("--partitions", type=partitions, metavar="FILE", help="for opensm")
    group.add_argument("--smi", action="store_true", help="add smi1")
    group.add_argument("--seed", type=seed, metavar="N", help="of the order in which work is done")
    group.add_argument("--allow", action="append", metavar="RULE", help="only warn if it is broken")
    group = parser.add_argument_group("guest")
    add_size(group)
    group.add_argument("--append", action="append", metavar="ARGS", help="kernel parameters")
    group.add_argument("--iommu", action="store_true", help="translate the adapters' DMA")
    group.add_argument("--udev", action="store_true", help="run udev")
    add_timeout(group)
    add_name(group)
    group = parser.add_argument_group("software")
    add_software(group)
    group.add_argument(
        "--module", type=module, action="append", metavar="DIR", help="build and load it"
    )
    group.add_argument("--ofa-dir", type=directory, metavar="DIR", help="a vendor's stack, built")
    group.add_argument("--overlay", type=directory, action="append", metavar="DIR", help="DESTDIR")
    group = parser.add_argument_group("evidence")
    group.add_argument("--trace", type=Path, metavar="FILE", help="what the adapters saw")
    group.add_argument("--pcap", type=Path, metavar="FILE", help="the packets on their cables")
    group.add_argument("--coverage", type=Path, metavar="DIR", help="gcov's counts of our modules")
    add_results(group)
    add_gdb(group)
