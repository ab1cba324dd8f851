# SPDX-License-Identifier: GPL-2.0
# A provider outside Planar's tree includes this at the end of its Kbuild. See docs/provider.md.

planar := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)

# They are those of a checkout that is built, of `make install`, or of DKMS.
planar_symvers := $(firstword $(wildcard $(planar)/Module.symvers $(planar)/symvers/$(KERNELRELEASE) \
	/var/lib/dkms/planar/kernel-$(KERNELRELEASE)-*/module/Module.symvers))
# Kbuild reads no configuration when it only cleans.
ifdef CONFIG_MODULES
ifeq ($(planar_symvers),)
$(error $(planar) has no symbol versions for Linux $(KERNELRELEASE): in Planar's tree, run make and then make install)
endif
endif
KBUILD_EXTRA_SYMBOLS += $(planar_symvers)

include $(planar)/scripts/planar.mk
