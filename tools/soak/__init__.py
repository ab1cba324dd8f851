# SPDX-License-Identifier: GPL-2.0
"""`make soak`: faults, races and dead firmware, on the debug kernel, under both drivers."""
