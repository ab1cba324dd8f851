# SPDX-License-Identifier: GPL-2.0
# g++ has none of clang's code for control-flow integrity or link-time optimisation.
ifdef CONFIG_CC_IS_CLANG
$(error Planar cannot be built for Linux $(KERNELRELEASE), which was built by clang)
endif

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

ccflags-y := -I$(src)/include -I$(obj)/generated
# A provider and the core share a vtable, so registration compares the headers that each was built of.
ccflags-y += -DPLANAR_ABI=$(firstword $(shell cat $(sort $(wildcard $(src)/include/planar/*.h*)) | cksum))U
# Posting and polling clear small structures, and x86's "rep stos" is slow to start.
ccflags-y += $(call cc-option,-mmemset-strategy=unrolled_loop:256:noalign$(comma)libcall:-1:noalign)
clean-files := generated

include $(src)/scripts/ofa.mk
include $(src)/scripts/probes.mk
include $(src)/scripts/bindings.mk
include $(src)/scripts/cxx.mk
