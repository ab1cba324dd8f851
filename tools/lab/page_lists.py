# SPDX-License-Identifier: GPL-2.0
"""What a command's page size, offset and pages mean together.

Each of the three follows from where memory happens to lie, so no two runs have the same.
"""

from typing import Any

PARTS = {"log_page_size", "log_wq_pg_sz", "page_offset"}
PAGES, FIT = "(pages)", "fit"
SMALLEST_PAGE = 4096
OFFSET_STEPS = 64  # to a page
MTT_PERMISSIONS = 0b11
ENTRY_BYTES = 64  # of a WQEBB, a CQE and an EQE
DS_BYTES = 16
ACCESS_MODE_MTT = 1


def _queue_bytes(opcode: str, field: dict[str, Any]) -> int:
    def power(*names: str) -> int:
        return 1 << sum(int(field.get(name, 0)) for name in names)

    if opcode == "CREATE_QP":
        sends = 0 if field.get("no_sq") else ENTRY_BYTES * power("log_sq_size")
        receives = 0 if field.get("rq_type") else DS_BYTES * power("log_rq_size", "log_rq_stride")
        return sends + receives
    if opcode.endswith("_CQ"):  # sizes above 1 have padding, and take as much as 1
        return (ENTRY_BYTES << bool(field.get("cqe_sz"))) * power("log_cq_size")
    if opcode.endswith("_EQ"):
        return ENTRY_BYTES * power("log_eq_size")
    if opcode.endswith("_SRQ"):
        return DS_BYTES * power("log_srq_size", "log_xrc_srq_size", "log_rq_stride")
    return power("log_wq_sz", "log_wq_stride")


def _fit(pages: list[int], page_size: int, end: int) -> str:
    if any(page % page_size for page in pages):
        return "misaligned"
    needed = -(-end // page_size)
    return "too few" if len(pages) < needed else "too many" if len(pages) > needed else FIT


def meaning(opcode: str, given: dict[str, Any]) -> dict[str, Any]:
    """Fields that are the same for every right description of the same buffer."""
    field = {name.rpartition(".")[2]: value for name, value in given.items()}
    if "pas" in field:
        page_size = SMALLEST_PAGE << field.get("log_page_size", field.get("log_wq_pg_sz", 0))
        offset = field.get("page_offset", 0) * page_size // OFFSET_STEPS
        pages = [page for page in field["pas"] if page]
        return {
            PAGES: _fit(pages, page_size, offset + _queue_bytes(opcode, field)),
            "(offset in 4 KiB)": offset % SMALLEST_PAGE,
        }
    if "klm_pas_mtt" in field and field.get("access_mode_1_0") == ACCESS_MODE_MTT:
        page_size, text = 1 << field.get("log_page_size", 0), field["klm_pas_mtt"]
        entries = [int(text[at : at + 16], 16) for at in range(0, len(text), 16)]
        pages = [entry & ~MTT_PERMISSIONS for entry in entries if entry]
        end = field.get("start_addr", 0) % page_size + field.get("len", 0)
        return {PAGES: _fit(pages, page_size, end)}
    return {}
