# SPDX-License-Identifier: GPL-2.0
# Teaches Kbuild to compile C++. It leans on Kbuild's internals, so CI builds for every kernel.

CXX := $(CROSS_COMPILE)g++

c_only_flags := -std=% -fms-extensions -Wstrict-prototypes -Wmissing-prototypes -Wno-pointer-sign \
	-W%implicit-function-declaration -W%implicit-int -W%incompatible-pointer-types \
	-W%designated-init -W%strict-prototypes -W%override-init -Wdeclaration-after-statement \
	-Wno-unterminated-string-initialization -fplan9-extensions -femit-struct-debug-baseonly

# The kernel's flags were chosen for its own compiler, which may be newer than ours.
unknown_flags := $(shell LC_ALL=C $(CXX) $(filter -f%,$(KBUILD_CFLAGS)) -x c++ -E /dev/null 2>&1 | \
	sed -n "s/.*unrecognized command-line option '\([^']*\)'.*/\1/p")
older_spellings := $(subst -fmin-function-alignment,-falign-functions, \
	$(filter -fmin-function-alignment=%,$(unknown_flags)))

# The kernel has none of libgcc's helpers for atomics.
# -mrecord-mcount would point into COMDAT sections that the linker drops; objtool does that job.
# pahole cannot read the types of C++, so where it runs, only lines are described.
cxx_flags = -Wp,-MMD,$(depfile) \
	$(filter-out $(c_only_flags) $(unknown_flags) -mrecord-mcount,$(_c_flags) $(modkern_cflags)) \
	$(older_spellings) $(if $(CONFIG_ARM64),-mno-outline-atomics) \
	-std=gnu++23 -ffreestanding -fbuiltin -fno-exceptions -fno-rtti -fno-threadsafe-statics \
	-fno-use-cxa-atexit -fno-gnu-unique -fcheck-new -Wno-missing-field-initializers \
	$(if $(CONFIG_DEBUG_INFO_BTF_MODULES),-g1,$(if $(CONFIG_DEBUG_INFO),-g))

# Inline functions and templates are merged by the link, so objtool must run after it.
ldflags-y += --force-group-allocation
override delay-objtool := y
ifdef CONFIG_FTRACE_MCOUNT_USE_CC
objtool-args-y += --mcount
endif
KBUILD_CFLAGS := $(filter-out -mrecord-mcount,$(KBUILD_CFLAGS))

# g++ 12 lists the padding of a whole file's functions together, so the link could drop none of
# them. Only ftrace on arm64 reads that list.
ifneq ($(filter 12 12.%,$(shell $(CXX) -dumpversion)),)
drop_padding_list = $(OBJCOPY) --remove-section=__patchable_function_entries $@;
endif

# The module loader runs no constructors, so an object that needs one would start as garbage.
quiet_cmd_cxx_o = CXX [M] $@
      cmd_cxx_o = $(CXX) $(cxx_flags) -c -o $@ $<; $(drop_padding_list) \
	if $(NM) $@ | grep -q _GLOBAL__sub_I; then \
		echo "$<: error: a global needs a constructor; make it constinit" >&2; false; \
	fi

$(obj)/%.o: $(src)/%.cpp FORCE | $(bindings)
	$(call if_changed_dep,cxx_o)
