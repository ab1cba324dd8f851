# SPDX-License-Identifier: GPL-2.0
# What only the mlx5 driver and its tests are built with.

mlx5_headers := $(rdma_headers)/linux/mlx5
mlx5_bindings := generated/mlx5_ifc.h generated/mlx5_bindings.h
targets += $(mlx5_bindings) generated/mlx5_bindings.s

quiet_cmd_mlx5_ifc = GEN     $@
      cmd_mlx5_ifc = mkdir -p $(@D) && sh $< $(mlx5_headers) >$@

$(obj)/generated/mlx5_ifc.h: $(src)/scripts/mlx5-ifc.sh $(wildcard $(mlx5_headers)/mlx5_ifc*.h) FORCE
	$(call if_changed,mlx5_ifc)

$(addprefix $(obj)/,$(mlx5_cxx) $(planar_kunit-y)): | $(addprefix $(obj)/,$(mlx5_bindings))

$(obj)/kunit/driver/%.o: $(src)/hw/mlx5/%.cpp FORCE | $(bindings)
	@mkdir -p $(@D)
	$(call if_changed_dep,cxx_o)
