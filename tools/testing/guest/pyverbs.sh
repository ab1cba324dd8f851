#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs rdma-core's own tests on mlx5_0, with the given arguments. Debian ships them compressed.
set -eu
tests=$(mktemp -d)/tests
cp -r /usr/share/doc/rdma-core/tests "$tests"
gunzip "$tests"/*.gz
exec python3 "$tests/run_tests.py" --dev mlx5_0 "$@"
