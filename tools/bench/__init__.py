# SPDX-License-Identifier: GPL-2.0
"""`make bench`: both drivers side by side, the emulator, and the developer's loop."""
