# SPDX-License-Identifier: GPL-2.0
"""planarctl's records, and its reading of PCI addresses."""

import dataclasses
import json
import random

import pytest
from ctl import adapters, records

# As format 1 was first written. Every later planarctl must read it.
FORMAT_1 = """{
 "format": 1,
 "driver": "stock",
 "members": [{"address": "0000:3b:00.0", "choice": {"is_selected": false, "has_rule": false}}],
 "layout": {
  "name": "ibp59s0", "description": "rack 7 café", "sub_devices": ["smi1"],
  "interfaces": [{
   "port": 0, "pkey": "", "name": "ib0", "mode": "datagram", "mtu": 2044, "master": "",
   "is_up": true, "addresses": [["10.1.0.5/24"]], "routes": [["10.2.0.0/16", "via", "10.1.0.1"]]
  }]
 }
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_opens_whole(encoding):
    record = records.parse(FORMAT_1.replace("\n", "\r\n").encode(encoding))
    whole = json.loads(FORMAT_1)
    whole["layout"] |= {"counter_modes": [], "tuning": []}
    whole["layout"]["interfaces"][0] |= {"index": 0, "settings": [], "other_names": []}
    assert {"format": 1, **dataclasses.asdict(record)} == whole


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"format": 1', '"format": 2', "its format is 2"),
        ('"stock"', '"ofed"', "no driver ofed"),
        ("2044", '"2044"', "mtu is missing, or of the wrong kind"),
        ("0000:3b:00.0", "../../etc", "not a PCI address"),
        ("café", "x" * records.MOST_BYTES, "larger than 16 MiB"),
    ],
    ids=range(5),
)
def test_bad_record_names_its_cause(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        records.parse(FORMAT_1.replace(old, new).encode())


def test_record_that_is_cut_off_is_refused():
    whole = FORMAT_1.strip().encode()
    for length in range(len(whole)):
        with pytest.raises(ValueError):
            records.parse(whole[:length])


def test_every_spelling_of_an_address_is_the_same():
    chance = random.Random(1)
    for _ in range(500):
        parts = [chance.choice([0, chance.randrange(limit)]) for limit in (1 << 17, 256, 32, 8)]
        spellings = [
            "{:X}:{:X}:{:X}.{}".format(*parts),
            " {:08x}:{:02x}:{:02x}.{}\n".format(*parts),
        ]
        spellings += ["{1:02x}:{2:02x}.{3}".format(*parts)] * (parts[0] == 0)
        assert set(map(adapters.canonical, spellings)) == {"{:04x}:{:02x}:{:02x}.{}".format(*parts)}
