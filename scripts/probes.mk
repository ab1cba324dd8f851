# SPDX-License-Identifier: GPL-2.0
# Asks the compiler what this kernel has, before anything else is built.

probes := $(obj)/generated/planar_probes.h
probed := rdma/ib_verbs.h rdma/ib_umem.h rdma/rdma_netlink.h linux/mlx5/driver.h
targets += generated/planar_probes.h

quiet_cmd_probes = PROBE   $@
      cmd_probes = mkdir -p $(@D) && sh $(planar)/scripts/probes.sh $(KERNELRELEASE) $< \
	$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include $(srctree)/include/linux/compiler_types.h >$@

$(probes): $(planar)/scripts/probes.c $(planar)/scripts/probes.sh $(objtree)/include/config/auto.conf \
	   $(wildcard $(addprefix $(rdma_headers)/,$(probed))) FORCE
	$(call if_changed,probes)
