# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for planar-lab, planarctl and simctl. It reads their --help, so it is never out of date.

_planar() {
	local program=${COMP_WORDS[0]/#\~/$HOME} word=$2 previous=$3 words
	COMPREPLY=()
	# What follows -- is the guest's command.
	[[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *" -- "* ]] || return 0
	if ((COMP_CWORD == 1)); then
		words=$("$program" --help | sed -En 's/^    ([a-z]+)( .*|$)/\1/p')
	elif [[ $word == -* ]]; then
		words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '^  (-h, )?--[a-z-]+' | tr -d ,)
	elif [[ $previous =~ ^--[a-z-]+$ ]]; then
		# The values that an option shows in small letters can be given as they stand.
		words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -En "s/^  $previous ([^ ]+).*/\\1/p" | tr '|{},' '\n' | grep -xE '[a-z][a-z0-9_-]*')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _planar planar-lab planarctl simctl
