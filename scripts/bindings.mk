# SPDX-License-Identifier: GPL-2.0
# Generates what C++ sees of the kernel's headers, which it cannot include.

quiet_cmd_bindings = GEN     $@
      cmd_bindings = awk -f $(planar)/scripts/bindings/to-header.awk $< >$@

$(obj)/generated/%_bindings.s: $(planar)/scripts/bindings/%.c FORCE | $(probes)
	$(call if_changed_dep,cc_s_c)

$(obj)/generated/%_bindings.h: $(obj)/generated/%_bindings.s $(planar)/scripts/bindings/to-header.awk FORCE
	$(call if_changed,bindings)

targets += generated/rdma_bindings.s generated/rdma_bindings.h
bindings := $(obj)/generated/rdma_bindings.h
