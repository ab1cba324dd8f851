# SPDX-License-Identifier: GPL-2.0
"""The lab away from this checkout and its privileges: installed, cloned, and in a container."""

import re
import subprocess
import uuid

import pytest
from harness import ONE_CPU, PROJECT, edit, git, lab, ok, scratch_copy

MAIN_JOB = ("run", *ONE_CPU, "--driver", "none", "--", "sh", "-s")
HOST = ("bwrap", "--dev-bind", "/", "/", "--unshare-user")
AS_A_USER = (*HOST, "--uid", "1000", "--gid", "1000")
DENIED_AND_OFFLINE = (*AS_A_USER, "--disable-userns", "--unshare-net")


def run(*argv, **options):
    return subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)


def runs_the_main_job(*program, cwd):
    done = run(*program, *MAIN_JOB, input=(PROJECT / "tools/demo.sh").read_text(), cwd=cwd)
    assert re.findall(r"\.plane (\d)", ok(done)) == list("1234")
    return done


@pytest.mark.full
def test_lab_from_its_package(debs, tmp_path):
    ok(
        lab(
            "build",
            "--dir",
            debs["planar-lab"].parent,
            "--",
            "dpkg-deb",
            "-x",
            debs["planar-lab"],
            ".",
            cwd=tmp_path,
        )
    )
    runs_the_main_job(tmp_path / "usr/bin/planar-lab", cwd=tmp_path)


@pytest.mark.full
def test_lab_from_a_clone_as_a_user(tmp_path):
    origin = scratch_copy(tmp_path)
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git(origin, *step)
    ok(run(*AS_A_USER, "git", "clone", origin.as_uri(), tmp_path / "clone"))
    runs_the_main_job(*AS_A_USER, "tools/planar-lab", cwd=tmp_path / "clone")


@pytest.mark.full
def test_lab_builds_and_runs_offline_without_namespaces(tmp_path):
    ok(lab("prepare"))
    assert run(*DENIED_AND_OFFLINE, "unshare", "--user", "true").returncode != 0
    copy = scratch_copy(tmp_path)
    edit(copy / "hw/mlx5/shim/driver.c", "Planar: the driver for", "Planar: a driver for")
    edit(copy / "tools/guest/main.cpp", "the exit status.", f"the exit status. {uuid.uuid4()}")
    done = runs_the_main_job(*DENIED_AND_OFFLINE, "tools/planar-lab", cwd=copy)
    assert "building the modules" in done.stderr and "building planar-guest" in done.stderr
    assert "building" not in lab("prepare").stderr, "the copy has disturbed this checkout's build"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    staging = tmp_path_factory.mktemp("staging") / "with space"
    ok(run("make", "install", "PREFIX=/opt/planar", f"DESTDIR={staging}", cwd=PROJECT))
    return staging / "opt/planar"


def test_install_enables_nothing(installed):
    assert sorted(path.name for path in installed.iterdir()) == ["bin", "share"]
    rule = (installed / "share/planarctl/70-planar-smi.rules").read_text()
    assert '"/opt/planar/bin/planarctl smi' in rule


@pytest.mark.parametrize("page", ["man1/planar-lab.1", "man8/planarctl.8"])
def test_manual_page_has_every_action(installed, page):
    text = (installed / "share/man" / page).read_text()
    usage = ok(run(installed / "bin" / page[5:-2], "--help"))
    headings = " ".join(re.findall(r"^\.TP\n(.*)", text, re.MULTILINE))
    actions = re.findall(r"^    (\w+)  ", usage, re.MULTILINE)
    assert len(actions) > 5 and set(actions) <= set(re.findall(r"\w+", headings))


@pytest.mark.parametrize(
    "line, offered",
    [
        ("planar-lab re", "reload reboot"),
        ("planar-lab s", "shell series source"),
        ("planar-lab run --mod", "--module"),
        ("planar-lab run --hardware xd", "xdr xdr-pair"),
        ("planar-lab run --driver ", "planar stock none"),
        ("planar-lab trace --kind co", "command completion"),
        ("planar-lab kunit --j", "--json --junit"),
        ("planar-lab run -- ibstat --mod", ""),
        ("planarctl s", "status selftest smi"),
    ],
)
def test_completion(installed, line, offered):
    script = """. "$1"/share/bash-completion/completions/"$2"; PATH=$1/bin:$PATH; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _planar "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}" """
    output = ok(run("bash", "-c", script, "bash", installed, *line.split(" ")))
    assert sorted(output.split()) == sorted(offered.split())


@pytest.mark.full
def test_user_who_is_not_root_can_add_a_package(tmp_path):
    mark = uuid.uuid4().hex  # so that no root in the cache has it yet
    control = "Package: marked\nVersion: 1\nArchitecture: all\nMaintainer: A <a@example.org>\n"
    for name, text in {"DEBIAN/control": f"{control}Description: a\n", "opt/mark": mark}.items():
        (tmp_path / "marked" / name).parent.mkdir(parents=True)
        (tmp_path / "marked" / name).write_text(text)
    ok(lab("build", "--", "dpkg-deb", "--root-owner-group", "--build", "marked", cwd=tmp_path))
    listing = ("build", "--package", "marked.deb", "--", "dpkg", "--listfiles", "marked")
    assert "/opt/mark" in ok(run(*AS_A_USER, PROJECT / "tools/planar-lab", *listing, cwd=tmp_path))
