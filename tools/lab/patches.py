# SPDX-License-Identifier: GPL-2.0
"""The patches of a series, as `git format-patch` and `b4 am` write them. git reads the mails."""

import codecs
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .options import MIB
from .processes import Argv
from .report import LabError, printable
from .root import Root

MAX_SIZE = 64 * MIB
MAX_PATCHES = 500
SUFFIXES = (".patch", ".mbx", ".mbox", ".eml")
NOT_A_PATCH = re.compile(r"re:|\[[^]]*\b0+/\d+\s*\]", re.IGNORECASE)  # a reply, or a cover letter
# A link could lead a later build to any file of the user's.
APPLY = ("-c", "core.symlinks=false", "apply")


@dataclass(frozen=True)
class Patch:
    number: int
    subject: str
    mail: Path  # decoded, with its message
    diff: Path
    files: tuple[Path, ...]

    def __str__(self) -> str:
        return f'patch {self.number} ("{self.subject}")'


class Git:
    """The root's, which can write only in the scratch directory."""

    def __init__(self, root: Root, scratch: Path) -> None:
        self._root, self.scratch = root, scratch

    def run(self, failure: str, argv: Argv, cwd: Path | None = None, text: bytes = b"") -> bytes:
        command = self._root.sandbox.command(
            ["git", *argv],
            writable=[self.scratch],
            cwd=cwd or self.scratch,
            env={"GIT_CEILING_DIRECTORIES": str(self.scratch.parent)},
        )
        done = subprocess.run(command, input=text, capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines() or ["git failed"]
            cause = next((line for line in said if line.startswith("error: ")), said[-1])
            raise LabError(f"{failure}: {printable(cause.removeprefix('error: '))}")
        return done.stdout

    def apply(self, patch: Patch, tree: Path) -> None:
        self.run(f"{patch} does not apply", [*APPLY, patch.diff], tree)


def _contents(paths: Sequence[Path]) -> Iterator[tuple[Path, bytes]]:
    room = MAX_SIZE
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(each for each in path.iterdir() if each.suffix in SUFFIXES)
        for file in files:
            with open(file, "rb") as stream:
                content = stream.read(room + 1)
            if (room := room - len(content)) < 0:
                raise LabError(
                    f"{file}: the series is larger than the limit of {MAX_SIZE // MIB} MiB"
                )
            if b"\0" in content:
                raise LabError(
                    f"{file} is not text that git can read; uncompress it, or save it as UTF-8"
                )
            if content := content.removeprefix(codecs.BOM_UTF8).lstrip():
                yield file, content


def _mails(git: Git, paths: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Each with the file that it came from. git drops the CR of a CRLF here."""
    count = 0
    for index, (file, content) in enumerate(_contents(paths)):
        directory = git.scratch / f"mails{index}"
        directory.mkdir()
        git.run(f"{file} is no mailbox", ["mailsplit", "-b", f"-o{directory}"], text=content)
        mails = sorted(directory.iterdir())
        if (count := count + len(mails)) > MAX_PATCHES:
            raise LabError(f"{file}: the series has more mails than the limit of {MAX_PATCHES}")
        yield from ((file, mail) for mail in mails)


def _files(git: Git, failure: str, diff: Path) -> tuple[Path, ...]:
    """In reverse, git gives the old name of a file that is renamed."""
    listings = (git.run(failure, [*APPLY, *way, "--numstat", "-z", diff]) for way in ([], ["-R"]))
    names = [entry.split(b"\t", 2)[-1] for each in listings for entry in each.split(b"\0") if entry]
    files = tuple(dict.fromkeys(Path(os.fsdecode(name)) for name in names))
    if outside := [file for file in files if file.is_absolute() or ".." in file.parts]:
        raise LabError(f"{failure}: {printable(str(outside[0]))} lies outside the tree")
    return files


def read(git: Git, paths: Sequence[Path]) -> list[Patch]:
    patches: list[Patch] = []
    for file, mail in _mails(git, paths):
        message, diff = mail.with_suffix(".message"), mail.with_suffix(".diff")
        argv: Argv = ["mailinfo", "-k", "--quoted-cr=strip", message, diff]
        head = git.run(f"{file} holds no mail", argv, text=mail.read_bytes())
        found = re.search(r"^Subject: (.*)", head.decode(errors="replace"), re.MULTILINE)
        subject = found[1] if found else file.name
        if NOT_A_PATCH.match(subject):
            continue
        subject = printable(re.sub(r"^(\[[^]]*\]\s*)+", "", subject))
        failure = f'{file}: "{subject}" is no whole patch'
        if not diff.stat().st_size:
            raise LabError(f"{failure}: it has no diff")
        files = _files(git, failure, diff)
        sender = re.search(rb"^Author: (.*)\nEmail: (.*)", head, re.MULTILINE)
        header = b"From: %s <%s>\n" % sender.groups() if sender else b""
        header += f"Subject: [PATCH] {subject}\n\n".encode()
        mail.write_bytes(header + message.read_bytes() + diff.read_bytes())
        patches.append(Patch(len(patches) + 1, subject, mail, diff, files))
    if not patches:
        raise LabError(f"{paths[0]} holds no patch")
    return patches
