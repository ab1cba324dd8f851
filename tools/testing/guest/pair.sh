#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs a server on mlx5_1 and its client on mlx5_0: pair.sh PROGRAM ARGUMENTS...
set -eu

port=$((20000 + $$))
timeout 120 "$@" -d mlx5_1 -p $port >/tmp/server 2>&1 &
until grep -q ":$(printf %04X $port) .* 0A " /proc/net/tcp*; do
	kill -0 $!
	sleep 0.05
done
status=0
timeout 120 "$@" -d mlx5_0 -p $port 127.0.0.1 || status=$?
wait $! || status=$?
cat /tmp/server
exit $status
