# SPDX-License-Identifier: GPL-2.0
# Builds against a vendor's ib_core and mlx5_core, such as DOCA-OFED's, in place of the kernel's.

# Its packages leave the headers here. The link named "default" may be another kernel's.
OFA_DIR ?= $(patsubst %/Module.symvers,%,$(firstword \
	$(wildcard /usr/src/ofa_kernel*/*/$(KERNELRELEASE)/Module.symvers)))

rdma_headers := $(or $(OFA_DIR),$(srctree))/include

ifneq ($(OFA_DIR),)
ofa_files := $(addprefix $(OFA_DIR)/,Module.symvers configure.mk.kernel include/linux/compat-2.6.h)
ifneq ($(wildcard $(ofa_files)),$(ofa_files))
$(error $(OFA_DIR) is not a vendor's stack that was built: \
	it lacks $(notdir $(firstword $(filter-out $(wildcard $(ofa_files)),$(ofa_files)))))
endif
ofa_release := $(patsubst KVERSION=%,%,$(filter KVERSION=%,$(file <$(OFA_DIR)/configure.mk.kernel)))
ifneq ($(ofa_release),$(KERNELRELEASE))
$(error $(OFA_DIR) was built for Linux $(ofa_release), not $(KERNELRELEASE))
endif

# Only with __OFED_BUILD__ does its autoconf.h take back the options that it was built without.
# Some of them add members to mlx5_core_dev, and no symbol version would tell.
LINUXINCLUDE := -D__OFED_BUILD__ -I$(rdma_headers) -I$(rdma_headers)/uapi \
	-include $(objtree)/include/generated/autoconf.h $(LINUXINCLUDE) \
	-include $(rdma_headers)/linux/compat-2.6.h
KBUILD_EXTRA_SYMBOLS += $(OFA_DIR)/Module.symvers
endif
