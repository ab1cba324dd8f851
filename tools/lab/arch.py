# SPDX-License-Identifier: GPL-2.0
"""A guest's architecture. The host is always x86-64."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    name: str  # Debian's
    triplet: str
    make_variables: tuple[str, ...]
    config_option: str  # that every kernel for it has
    image: str  # in a kernel's build directory
    qemu: str
    machine: str
    cpu: str  # the simplest one that has all we need, since features cost time
    kernel_parameters: str
    gdb: tuple[str, str]  # the program, and its name for the architecture

    @property
    def is_native(self) -> bool:
        return self is AMD64


AMD64 = Arch(
    name="amd64",
    triplet="x86_64-linux-gnu",
    make_variables=(),
    config_option="CONFIG_X86_64",
    image="arch/x86/boot/bzImage",
    qemu="qemu-system-x86_64",
    machine="q35,sata=off,smbus=off,i8042=off",
    cpu="Nehalem",
    kernel_parameters="console=ttyS0 no_timer_check tsc=reliable i8042.nokbd i8042.noaux",
    gdb=("gdb", "i386:x86-64"),
)
ARM64 = Arch(
    name="arm64",
    triplet="aarch64-linux-gnu",
    make_variables=("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"),
    config_option="CONFIG_ARM64",
    image="arch/arm64/boot/Image",
    qemu="qemu-system-aarch64",
    machine="virt,gic-version=3",
    cpu="neoverse-n1",
    kernel_parameters="console=ttyAMA0",
    gdb=("gdb-multiarch", "aarch64"),
)
BY_NAME = {each.name: each for each in (AMD64, ARM64)}
