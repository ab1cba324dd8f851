# SPDX-License-Identifier: GPL-2.0
"""What the Makefile's targets do: lint, test, benchmark."""
