#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Installs the named parts under $DESTDIR$PREFIX. It loads no module and enables no rule.
# Usage: install.sh planarctl|planar-lab|provider|source=VERSION...
set -eu

cd "$(dirname "$0")/.."
PREFIX=${PREFIX-/usr/local}
top=${DESTDIR-}$PREFIX

# copy_sources DIRECTORY PATH...: without what a build has left among them.
copy_sources() {
	into=$1
	shift
	find "$@" -type f ! -name '.*' ! -name '*.o' ! -name '*.ko' ! -name '*.mod' ! -name '*.mod.c' \
		! -name '*.pyc' | while read -r file; do
		if [ -x "$file" ]; then mode=755; else mode=644; fi
		install -D -m $mode "$file" "$into/$file"
	done
}

# link_program NAME TARGET MANUAL_SECTION
link_program() {
	install -d "$top/bin"
	ln -sfn "../share/$1/$2" "$top/bin/$1"
	install -D -m 644 "docs/man/$1.$3" "$top/share/man/man$3/$1.$3"
	install -D -m 644 tools/lab/data/completion.bash "$top/share/bash-completion/completions/$1"
}

for part; do
	case $part in
	planarctl)
		rm -rf "$top/share/planarctl"
		(cd tools && copy_sources "$top/share/planarctl" planarctl ctl)
		rule=$top/share/planarctl/70-planar-smi.rules
		mv "$top/share/planarctl/ctl/${rule##*/}" "$rule"
		sed -i "s|/usr/bin/|$(printf %s "$PREFIX" | sed 's/[\\&|]/\\&/g')/bin/|" "$rule"
		link_program planarctl planarctl 8
		;;
	planar-lab)
		# It builds every source that it finds, so none of an older version may stay.
		rm -rf "$top/share/planar-lab"
		copy_sources "$top/share/planar-lab" Kbuild include shim core hw kunit scripts \
			tools/CMakeLists.txt tools/sim/CMakeLists.txt tools/sim/src tools/guest \
			tools/planar-lab tools/lab tools/planarctl tools/ctl tools/demo.sh
		link_program planar-lab tools/planar-lab 1
		;;
	provider)
		# Symbol versions stay, since each is of the core that was installed for its kernel.
		rm -rf "$top/share/planar/include" "$top/share/planar/scripts"
		copy_sources "$top/share/planar" include scripts/*.mk scripts/probes.* scripts/bindings
		if [ -e planar_core.ko ]; then
			release=$(grep -aoP -m 1 'vermagic=\K\S+' planar_core.ko | head -n 1)
			install -D -m 644 Module.symvers "$top/share/planar/symvers/$release"
		fi
		;;
	source=*)
		copy_sources "$top/src/planar-${part#*=}" Makefile Kbuild include shim core hw scripts
		;;
	*)
		echo "install.sh: there is no part $part" >&2
		exit 2
		;;
	esac
done
