# SPDX-License-Identifier: GPL-2.0
# What the core and every provider are built with. $(planar) holds include/ and scripts/.

# g++ has none of clang's code for control-flow integrity or link-time optimisation.
ifdef CONFIG_CC_IS_CLANG
$(error Planar cannot be built for Linux $(KERNELRELEASE), which was built by clang)
endif

ccflags-y += -I$(planar)/include -I$(obj)/generated
# A provider and the core share a vtable, so registration compares the headers that each was built of.
ccflags-y += -DPLANAR_ABI=$(firstword $(shell cat $(sort $(wildcard $(planar)/include/planar/*.h*)) | cksum))U
# Posting and polling clear small structures, and x86's "rep stos" is slow to start.
ccflags-y += $(call cc-option,-mmemset-strategy=unrolled_loop:256:noalign$(comma)libcall:-1:noalign)
clean-files += generated
# The lab names the symbols of the modules that replace the kernel's.
KBUILD_EXTRA_SYMBOLS += $(MORE_SYMBOLS)

include $(planar)/scripts/ofa.mk
include $(planar)/scripts/probes.mk
include $(planar)/scripts/bindings.mk
include $(planar)/scripts/cxx.mk

$(addprefix $(obj)/,$(foreach module,$(obj-m:.o=),$($(module)-y))): | $(probes)
