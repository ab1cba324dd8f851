#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Makes an arm64 root in $1/root, of Debian's kernels and the other arguments, without running any
# arm64 program. So packages are only unpacked, and this does what a guest needs of their scripts.
set -eu
cd "$1"
shift
mkdir -p apt/partial apt/archives/partial root
foreign() {
	program=$1
	shift
	"$program" -o Dir::State::Lists="$PWD/apt" -o Dir::Cache="$PWD/apt" -o Dir::Etc::SourceParts=- \
		-o Dir::State::status=/dev/null -o APT::Sandbox::User=root \
		-o APT::Architecture=arm64 -o APT::Architectures=arm64,amd64 "$@"
}
needs() {
	foreign apt-cache depends --important "$@" | grep -oE 'linux-[a-z]+-[0-9][^:> ]*' | sort -u
}

foreign apt-get update
for name; do
	foreign apt-cache pkgnames "$name" | grep -qxF "$name" || { echo "unknown package $name"; exit 1; }
done
foreign apt-get install --yes --download-only --no-install-recommends \
	'?and(?essential,?architecture(arm64))' mawk "$@"

# Kernels come without the initramfs tools and compilers that they ask for. Kbuild runs on the host.
kernels=$(needs linux-image-arm64 linux-image-arm64-16k linux-headers-arm64 linux-headers-arm64-16k)
# shellcheck disable=SC2046,SC2086
foreign apt-get download $(needs $kernels | sed 's/^linux-kbuild.*/&:amd64/')
for package in apt/archives/base-files_*.deb apt/archives/*.deb ./*.deb; do
	dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner --keep-directory-symlink -C root
done
rm -r apt ./*.deb

cd root
cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp /etc/hostname etc/
cp /etc/modprobe.d/planar-lab.conf etc/modprobe.d/
cp -a /etc/udev/rules.d/. etc/udev/rules.d/
printf '127.0.0.1 localhost lab\n::1 localhost\n' >etc/hosts
mkdir -p usr/local/bin var/log var/cache/opensm
ln -s ../run var/run
ln -s mawk usr/bin/awk
ln -s which.debianutils usr/bin/which
sed -i "s|/usr/src/|$PWD/usr/src/|" usr/src/linux-headers-*-arm64*/Makefile
for modules in usr/lib/modules/*; do
	depmod --basedir . "${modules##*/}"
done
python3 -m compileall -qq -s "$PWD" -p / usr/lib/python3.* || true
