# SPDX-License-Identifier: GPL-2.0
"""`planar-lab series` on our own tree, and the mails that it reads."""

import base64
import quopri
import re

import pytest
from harness import ONE_CPU, edit, git, lab, ok, one_line, scratch_copy

from lab import patches, root
from lab.workbench import scratch_directory

TRANSITIONS = "hw/mlx5/qp/transitions.cpp"
PLANE = "plane_index), path_.plane"
UNTIDY = "void *planar_untidy;\nstatic void __used *other=0;\nMODULE_LICENSE"
NOT_FOR_SPARSE = "#ifdef __CHECKER__\n#include <absent.h>\n#endif\nMODULE_LICENSE"


def table(output):
    return [re.split(r"  +", line) for line in output.partition("\n\n")[0].splitlines()[1:]]


def commit(tree, subject, *change):
    edit(tree / change[0], *change[1:])
    git(tree, "commit", "--all", "--signoff", "-m", subject, "-m", "This says why.")


@pytest.fixture
def tree(tmp_path):
    copy = scratch_copy(tmp_path)
    for step in (["init"], ["add", "."], ["commit", "-m", "All"], ["tag", "base"]):
        git(copy, *step)
    git(copy, "clean", "-dfX")  # The checkout may hold a bench.json or a coverage.txt.
    return copy


@pytest.fixture
def mails(tree):
    """A cover letter that has a diff of its own, and two patches."""
    commit(tree, "Reverse the planes", TRANSITIONS, f"{PLANE})", f"{PLANE} ^ 1)")
    git(tree, "mv", "shim/trace.c", "shim/tracing.c")
    git(tree, "commit", "-m", "Rename a file, \N{LATIN SMALL LETTER A WITH GRAVE} la mode")
    directory = tree.parent / "out"
    git(tree, "format-patch", "-v2", "--cover-letter", "--interdiff=base", "-o", directory, "base")
    return sorted(directory.iterdir())


def encoded(mail, name, encode):
    head, _, body = mail.partition(b"\n\n")
    head = re.sub(rb"\nContent-Transfer-Encoding:.*", b"", head)
    return head + b"\nContent-Transfer-Encoding: " + name + b"\n\n" + encode(body) + b"\n"


def test_series_reads_the_same_however_it_was_saved(mails, tmp_path):
    def read(*paths):
        with scratch_directory() as scratch:
            found = patches.read(patches.Git(root.prepare(), scratch), paths)
            return [(each.subject, each.files, each.diff.read_bytes().strip()) for each in found]

    expected, texts = read(*mails), [mail.read_bytes() for mail in mails]
    assert [(subject, len(files)) for subject, files, _ in expected] == [
        ("Reverse the planes", 1),
        ("Rename a file, \N{LATIN SMALL LETTER A WITH GRAVE} la mode", 2),
    ]
    assert read(mails[0].parent) == expected
    whole = b"".join(texts)
    reply = b"From x Mon Sep 17 00:00:00 2001\nSubject: Re: [PATCH 1/2] Reverse\n\nLooks good.\n"
    for variant in (
        whole,
        whole.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf\n" + whole + reply,
        # b4 am has a line of its own before each mail.
        re.sub(
            rb"(?m)^From \w{40} .*", b"From git@z Thu Jan  1 00:00:00 1970", b"".join(texts[1:])
        ),
        b"".join(encoded(each, b"quoted-printable", quopri.encodestring) for each in texts),
        b"".join(
            encoded(each.replace(b"\n \n", b"\n \r\n"), b"base64", base64.encodebytes)
            for each in texts
        ),
    ):
        (tmp_path / "mbox").write_bytes(variant)
        assert read(tmp_path / "mbox") == expected


def test_bad_series_is_named_before_anything_is_built(mails, tmp_path):
    cover, first, second = (mail.read_bytes() for mail in mails)
    for content, cause in (
        (b"", "holds no patch"),
        (cover, "holds no patch"),
        (b"Dear all,\n", "it has no diff"),
        (first.decode().encode("utf-16"), "save it as UTF-8"),
        (
            first[: first.rindex(b"\n+")] + b"\n",
            '"Reverse the planes" is no whole patch: corrupt patch',
        ),
        (
            first + second + first,
            f'patch 3 ("Reverse the planes") does not apply: patch failed: {TRANSITIONS}',
        ),
        (first.replace(b"/hw/", b"/hw/../../"), "lies outside the tree"),
        (first * 501, "more mails than the limit of 500"),
    ):
        (tmp_path / "mbox").write_bytes(content)
        assert cause in one_line(lab("series", tmp_path / "mbox", "--", "true"))
    with open(tmp_path / "mbox", "wb") as file:
        file.truncate(1 << 36)
    assert "limit of 64 MiB" in one_line(lab("series", tmp_path / "mbox", "--", "true"))


@pytest.mark.full
def test_each_patch_to_our_tree_gets_its_verdict(tree, tmp_path):
    reversed_planes = f"{PLANE} ? 5 - path_.plane : 0)"
    commit(tree, "Reverse the planes", TRANSITIONS, f"{PLANE})", reversed_planes)
    commit(tree, "Break the build", TRANSITIONS, reversed_planes, f"{PLANE} oops)")
    commit(tree, "Break a rule", TRANSITIONS, f"{PLANE} oops)", f"{PLANE} * 2)")
    edit(tree / TRANSITIONS, f"{PLANE} * 2)", f"{PLANE})")
    commit(tree, "Be untidy $(reboot)", "shim/module.c", "MODULE_LICENSE", UNTIDY)
    commit(tree, "Stop sparse", "shim/module.c", "MODULE_LICENSE", NOT_FOR_SPARSE)
    git(tree, "format-patch", "-o", tmp_path / "out", "base")
    git(tree, "checkout", "base")

    command = ["sh", "-c", "smpquery -C smi1 -P 1 -D nodedesc 0,1 | grep 'plane 1'"]
    options = ("--smi", *ONE_CPU, "--base", tree, "--results", tmp_path / "results")
    done = lab("series", tmp_path / "out", *options, "--", *command)
    assert done.returncode == 1, done.stderr
    assert table(done.stdout) == [
        ["base", "yes", "-", "-", "status 0", "clean", "-", "(before the series)"],
        ["1", "yes", "clean", "clean", "status 1", "clean", "1 changed", "Reverse the planes"],
        ["2", "no", "clean", "-", "-", "-", "-", "Break the build"],
        ["3", "yes", "clean", "clean", "-", "fault", "-", "Break a rule"],
        ["4", "yes", "2 found", "2 new", "status 0", "clean", "1 changed", "Be untidy $(reboot)"],
        ["5", "yes", "clean", "failed", "status 0", "clean", "same", "Stop sparse"],
    ], done.stdout
    for note in (
        "plane_index: was 1, 2, 3, 4; is 4, 3, 2, 1",
        f"builds: {TRANSITIONS}:",
        "no plane 6",
        "unable to open 'absent.h'",
    ):
        assert note in done.stdout
    assert (tmp_path / "results/4/output").read_text().endswith(".plane 1\n")
    assert git(tree, "status", "--porcelain", "--ignored") == ""


@pytest.mark.full
def test_sparse_reads_the_build_that_the_options_chose(tree, tmp_path):
    """This checkout has never built without gcov."""
    commit(tree, "Be untidy", "shim/module.c", "MODULE_LICENSE", UNTIDY)
    git(tree, "format-patch", "-o", tmp_path / "out", "base")
    git(tree, "checkout", "base")
    options = ("--kernel", "debug", "--coverage", tmp_path / "counts", *ONE_CPU)
    done = lab("series", tmp_path / "out", *options, "--", "true", project=tree)
    assert table(ok(done))[1][:4] == ["1", "yes", "2 found", "2 new"]
