# SPDX-License-Identifier: GPL-2.0
# Prints a C++ header from the assembly of a list that uses bindings.h.

function pad(to) {
	if (to != at) printf "    u8 reserved_at_%d[%d];\n", at, to - at
	at = to
}

BEGIN { printf "#pragma once\n#include <planar/endian.hpp>\n" }

!sub(/^[ \t]*\.ascii "->/, "") { next }
# An assembler marks a number with a dollar or a hash sign.
{ sub(/".*/, ""); gsub(/[$#]/, "") }

$1 == "constant" { printf "inline constexpr auto %s = %sU;\n", $2, $3 }
$1 == "struct"   { printf "struct %s {\n", $2; at = 0 }
$1 == "offset"   { pad($2) }
$1 == "end"      { print "};" }
$1 == "typed" {
	at += $NF
	sub(/^typed /, ""); sub(/ [0-9]+$/, "")
	printf "    %s;\n", $0
}
$1 == "u" || $1 == "planar::Be" {
	sub(/.*\./, "", $2)
	if ($3 == 1) printf "    u8 %s;\n", $2
	else if ($3 == 2 || $3 == 4 || $3 == 8) printf "    %s%d %s;\n", $1, 8 * $3, $2
	else printf "    u8 %s[%d];\n", $2, $3
	at += $3
}
