# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
KBUILD = $(MAKE) -C $(KDIR) M=$(CURDIR) $(if $(OFA_DIR),OFA_DIR=$(abspath $(OFA_DIR)))
DEVELOP = @PYTHONPATH=tools python3 -m develop

.PHONY: modules modules_install install deb clean demo test test-full lint format bench coverage \
	soak mutate fuzz compile_commands.json

# make OFA_DIR=/usr/src/ofa_kernel/default
modules:
	@test -e $(KDIR)/Makefile || \
		{ echo "$(KDIR) holds no kernel headers: install them, or set KDIR" >&2; exit 1; }
	$(KBUILD) modules

modules_install: modules
	$(KBUILD) $(if $(DESTDIR),INSTALL_MOD_PATH="$$DESTDIR") modules_install

# make install PREFIX=/usr DESTDIR=staging
install:
	scripts/install.sh planarctl planar-lab provider

deb:
	$(DEVELOP) deb "$${DIST:-dist}"

clean:
	$(KBUILD) clean

demo:
	@tools/planar-lab run --driver none -- sh tools/demo.sh

# make test JUNIT=results.xml PYTEST='-k counters' KERNEL=latest
test test-full: export PLANAR_TEST_KERNEL = $(KERNEL)
test test-full:
	$(DEVELOP) $@ $(if $(JUNIT),--junit-xml="$$JUNIT") $(PYTEST)

lint format coverage:
	$(DEVELOP) $@

# make bench BENCH='--only binding managing --latency 200'
bench:
	$(DEVELOP) bench $(BENCH)

# make soak SOAK='--driver planar --only Race'
soak:
	$(DEVELOP) soak $(SOAK)

# make mutate MUTATE='--seed 2 --count 9'
mutate:
	$(DEVELOP) mutate $(MUTATE)

FUZZ_SECONDS ?= 60
fuzz:
	$(DEVELOP) fuzz $(FUZZ_SECONDS)

compile_commands.json:
	$(DEVELOP) compile-commands
