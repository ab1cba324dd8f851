# SPDX-License-Identifier: GPL-2.0
objects = $(patsubst $(src)/%,%.o,$(basename $(sort $(wildcard $(addprefix $(src)/,$1)))))

mlx5_cxx := $(call objects,hw/mlx5/*.cpp hw/mlx5/*/*.cpp)

obj-m := planar_core.o planar_mlx5.o
planar_core-y := $(call objects,shim/*.c core/*.cpp)
planar_mlx5-y := $(call objects,hw/mlx5/shim/*.c) $(mlx5_cxx)

ifdef PLANAR_KUNIT
# The driver's C++ is compiled a second time, to be linked with a fake mlx5_core.
# The cases lie between first.o and suites.o, where the bridge finds them.
obj-m += planar_kunit.o
planar_kunit-y := kunit/shim/first.o $(call objects,kunit/*/*.cpp) \
	$(filter-out %/first.o,$(call objects,kunit/*/*.c)) $(mlx5_cxx:hw/mlx5/%=kunit/driver/%)
endif

planar := $(src)
include $(planar)/scripts/planar.mk
include $(planar)/scripts/mlx5.mk
