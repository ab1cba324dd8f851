# SPDX-License-Identifier: GPL-2.0
"""`planar-lab trace`."""

import json
import random
import re
import subprocess

import pytest
from harness import GUEST, PROJECT, lab, ok, one_line

from lab import trace
from lab.report import LabError

HEADER = '{"kind":"header","format":1}\n'
LINES = [
    {
        "kind": "command",
        "opcode": "CREATE_QP",
        "status": "OK",
        "in": {"pas": [4096] * 9},
        "out": {"qpn": 75},
    },
    {
        "kind": "command",
        "opcode": "RST2INIT_QP",
        "status": "BAD_PARAM_ERR",
        "in": {"qpn": 76},
        "out": {},
    },
    {"kind": "work_request", "qpn": 75, "queue": "send", "index": 0, "opcode": 8, "rkey": 255},
    {"kind": "work_request", "qpn": 76, "queue": "receive", "index": 0, "data": [{"lkey": 16}]},
    {"kind": "completion", "cqn": 9, "qpn": 75, "opcode": 13, "syndrome": 0x13, "host": "b"},
    {"kind": "event", "eqn": 1, "type": "SRQ_RQ_LIMIT", "qp_srq_n": 75},
    {
        "kind": "violation",
        "rule": "plane",
        "text": "no \x1b[2J plane",
        "modelled": True,
        "allowed": False,
    },
]
TEXT = HEADER + "".join(
    json.dumps(each | {"time_us": 1500, "adapter": "mlx5_0"}) + "\n" for each in LINES
)
SHOWN = """\
   0.001500 mlx5_0 command      CREATE_QP pas=[0x1000, 0x1000, 0x1000, 6 more] -> OK qpn=75
   0.001500 mlx5_0 command      RST2INIT_QP qpn=76 -> BAD_PARAM_ERR
   0.001500 mlx5_0 work_request RDMA_WRITE qpn=75 index=0 rkey=0xff
   0.001500 mlx5_0 work_request RECV qpn=76 index=0 data=[(lkey=0x10)]
   0.001500 b:mlx5_0 completion   REQ_ERR cqn=9 qpn=75 syndrome=REMOTE_ACCESS_ERR
   0.001500 mlx5_0 event        SRQ_RQ_LIMIT eqn=1 qp_srq_n=75
   0.001500 mlx5_0 violation    plane no \\x1b[2J plane
""".splitlines()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "trace").write_text(TEXT)
    return tmp_path / "trace"


@pytest.mark.parametrize(
    "words, chosen",
    [
        ("", range(7)),
        ("--qp 0x4b", [0, 2, 4]),
        ("--qp 75 --qp 76 --kind command", [0, 1]),
        ("--cq 9", [4]),
        ("--failed", [1, 4, 6]),
        ("--opcode *_qp --opcode RECV", [0, 1, 3]),
        ("--adapter b:mlx5_0", [4]),
        ("--adapter mlx5_1", []),
    ],
)
def test_filters(file, words, chosen):
    done = lab("trace", file, *words.split())
    assert done.stdout.splitlines() == [SHOWN[index] for index in chosen]
    assert (done.returncode, done.stderr) == (0 if chosen else 1, "")


def test_file_as_people_save_it(file):
    file.write_text(TEXT + "\n", encoding="utf-8-sig", newline="\r\n")
    assert ok(lab("trace", file)).splitlines() == SHOWN
    assert ok(lab("trace", file, "--whole")).count("0x1000") == 9


def test_last_line_of_a_running_guest_may_be_cut(file):
    file.write_text(TEXT[:-9])
    done = lab("trace", file)
    assert ok(done).splitlines() == SHOWN[:-1] and "ends within line 8" in done.stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (TEXT.removeprefix(HEADER).encode(), "does not start with a trace's header"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (b'{"kind":"header","format":2}\n', "has format 2, and this release reads 1"),
        (HEADER.encode() + b"[]\n", "trace:2: this is no line of a trace"),
        (HEADER.encode() + b'{"kind":"Command"}\n', "trace:2: a trace has no kind 'Command'"),
    ],
    ids=range(6),
)
def test_other_files_are_refused(file, content, cause):
    file.write_bytes(content)
    assert cause in one_line(lab("trace", file))


def test_damage_is_shown_or_named(file):
    everything, chance, named = trace.Filter([], [], [], [], [], False), random.Random(1), 0
    for _ in range(500):
        at = chance.randrange(len(TEXT))
        file.write_text(TEXT[:at] + chance.choice('"{}[]:,9x\n') + TEXT[at + chance.randrange(3) :])
        try:
            assert all(line.isprintable() for line in trace.selected(file, everything, False))
        except LabError:
            named += 1
    assert 100 < named < 500


def test_reader_may_leave_early(file):
    file.write_text(HEADER + TEXT.removeprefix(HEADER) * 2000)
    script = '"$0" trace "$1" | head -n 1'
    done = subprocess.run(
        ["sh", "-c", script, PROJECT / "tools/planar-lab", file], capture_output=True, text=True
    )
    assert (done.stdout.splitlines(), done.stderr) == (SHOWN[:1], "")


@pytest.mark.full
def test_one_queue_from_its_creation_to_its_end(tmp_path):
    file, pingpong = tmp_path / "trace", ["sh", GUEST / "pair.sh", "ibv_rc_pingpong", "-n", 2]
    output = ok(lab("run", "--sm", "--trace", file, "--", *pingpong))
    qpn = re.search(r"local address: .* QPN (0x\w+)", output)[1]
    lines = ok(lab("trace", file, "--adapter", "mlx5_0", "--qp", qpn)).splitlines()
    steps = [line.split()[3] for line in lines]
    assert steps[0] == "CREATE_QP" and steps[-1] == "DESTROY_QP" and "RTR2RTS_QP" in steps
    assert [steps.count(each) for each in ("SEND", "REQ", "RESP_SEND")] == [2, 2, 2]
    assert len(ok(lab("trace", file)).splitlines()) == len(file.read_text().splitlines()) - 1
