# SPDX-License-Identifier: GPL-2.0
# On every run, Kbuild asks the compiler which options it knows, which takes as long as compiling
# a file. The lab has make read this first where the compiler cannot change.

option_file := $(M)/known-options
option_key = $(subst %,,$(subst $() ,,$(strip $1)))
option_ask = $(shell TMP=$$(mktemp); ($1) >/dev/null 2>&1 && echo yes || echo no; rm -f $$TMP)
option_keep = $(file >>$(option_file),$1)$1
option_answer = $(or $(filter yes$2 no$2,$(file <$(option_file))), \
	$(call option_keep,$(call option_ask,$1)$2))

override try-run = $(if $(filter yes%,$(call option_answer,$1,:$(call option_key,$1))),$2,$3)
