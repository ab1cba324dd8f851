# SPDX-License-Identifier: GPL-2.0
"""The lab: boots a guest with emulated adapters and runs commands in it."""
