#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Prints a #define for each HAVE in probes.c that compiles, and fails if a NEED does not.
# Usage: probes.sh RELEASE probes.c COMPILER FLAG...
set -eu

release=$1 source=$2
shift 2
complaints=$(LC_ALL=C "$@" -DMODULE -DKBUILD_MODNAME='"probes"' -Werror=implicit-function-declaration \
	-fdiagnostics-color=never -fsyntax-only "$source" 2>&1) || true

# One compilation answers them all, since an error names the line of its probe.
fails() { printf '%s\n' "$complaints" | grep -q "probes\.c:$1:[0-9]*: error"; }
lines() { grep -n "^$1(" "$source" | sed "s/:$1(\"*\([^,\"]*\).*/ \1/"; }

lines NEED | while read -r line what; do
	if fails "$line"; then
		echo "Planar cannot be built for Linux $release, which lacks $what." >&2
		exit 1
	fi
done
if ! fails "$(grep -n '^NEVER' "$source" | cut -d : -f 1)"; then
	printf '%s\n' "$complaints" >&2
	exit 1
fi
lines HAVE | while read -r line name; do
	fails "$line" || echo "#define HAVE_$name"
done
