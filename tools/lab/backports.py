# SPDX-License-Identifier: GPL-2.0
"""--kernel latest, SERIES or RELEASE: a root that also has that kernel of Debian's.

Backports drops a series some months after the next one, so the plain root depends on none.
"""

import re
import tempfile
from pathlib import Path

from . import cache, packages, processes
from .options import BASE_SERIES, DEBIAN_KERNEL, LARGE_PAGES
from .report import LabError, say
from .root import READY_MODULES, Root

# An image is signed some days after its headers appear, and may outstay them.
SERVED = r"""
apt-get -o APT::Sandbox::User=root update
releases() { apt-cache pkgnames "$1" | sed -n "s/^$1\([0-9].*[0-9]-amd64\)$/\1/p"; }
served=$({ releases linux-image-; releases linux-headers-; } | sort -V | uniq -d)
"""
INSTALL = (
    SERVED
    + r"""release=$(echo "$served" | awk -v wanted="$1" \
    'wanted == "latest" || $0 ~ "^" wanted "[.+-]"' | tail -n 1)
[ -n "$release" ] ||
    { echo "served:" $(echo "$served" | grep -oE '^[0-9]+\.[0-9]+' | uniq); exit 1; }
$as_root apt-get -o APT::Sandbox::User=root install --yes --no-install-recommends \
    --target-release trixie-backports "linux-image-$release" "linux-headers-$release"
apt-get clean
"""
)


def root_for(base: Root, kernel: str) -> Root:
    """`kernel` is what --kernel was given. The choice of a release lasts as long as the cache."""
    if kernel in (BASE_SERIES, LARGE_PAGES) or not DEBIAN_KERNEL.fullmatch(kernel):
        return base

    def make(entry: Path) -> None:
        say(f"adding Debian's {kernel} kernel to the guest's root (once)")
        try:
            packages.extend(base, Root(entry), INSTALL + READY_MODULES, [kernel])
        except LabError as error:
            _, found, served = error.detail.rpartition("served: ")
            if not found:
                raise
            choices = ", ".join(served.partition("\n")[0].split())
            raise LabError(f"Debian has no Linux {kernel}; choose latest or {choices}") from None

    name = f"root-{cache.key(base.entry.name, INSTALL)}-linux-{kernel}"
    return Root(cache.entry(name, make, cache.GIB))


def served(base: Root) -> list[str]:
    """Each release that Debian has today, oldest first, as --kernel takes it."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists/partial").mkdir(parents=True)  # apt deletes other files in there
        (scratch / "apt.conf").write_text(f'Dir::State::Lists "{name}/lists"; Dir::Cache "{name}";')
        argv = ["env", f"APT_CONFIG={name}/apt.conf", "sh", "-ec", f'{SERVED}echo "$served"']
        command = base.sandbox.online(argv, writable=[scratch])
        listing = processes.run("listing Debian's kernels", command)
    return list(dict.fromkeys(re.findall(r"^(\d+\.[\d.]+)\S*-amd64$", listing, re.MULTILINE)))
