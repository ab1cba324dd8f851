# SPDX-License-Identifier: GPL-2.0
# Generates what C++ sees of the kernel's headers, which it cannot include.

quiet_cmd_mlx5_ifc = GEN     $@
      cmd_mlx5_ifc = mkdir -p $(@D) && sh $< $(mlx5_headers) >$@

mlx5_headers := $(rdma_headers)/linux/mlx5

$(obj)/generated/mlx5_ifc.h: $(src)/scripts/mlx5-ifc.sh $(wildcard $(mlx5_headers)/mlx5_ifc*.h) FORCE
	$(call if_changed,mlx5_ifc)

quiet_cmd_bindings = GEN     $@
      cmd_bindings = awk -f $(src)/scripts/bindings/to-header.awk $< >$@

lists := $(addprefix generated/,rdma_bindings mlx5_bindings)

$(lists:%=$(obj)/%.s): $(obj)/generated/%_bindings.s: $(src)/scripts/bindings/%.c FORCE | $(probes)
	$(call if_changed_dep,cc_s_c)

$(lists:%=$(obj)/%.h): %.h: %.s $(src)/scripts/bindings/to-header.awk FORCE
	$(call if_changed,bindings)

targets += generated/mlx5_ifc.h $(lists:=.s) $(lists:=.h)
bindings := $(addprefix $(obj)/,generated/mlx5_ifc.h $(lists:=.h))
