# SPDX-License-Identifier: GPL-2.0
"""planarctl. It runs on test hosts, so it needs nothing of the lab, and only Python 3.9."""
