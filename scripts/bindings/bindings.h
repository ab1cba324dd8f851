/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a list names what C++ is to get. As for asm-offsets.h, the compiler works out each value and
 * writes it into the assembly, from which to-header.awk makes a header. No list is ever linked.
 */
#ifndef SCRIPTS_BINDINGS_BINDINGS_H
#define SCRIPTS_BINDINGS_BINDINGS_H

#define EMIT(text, value) ({ asm volatile("\n.ascii \"->" text " %0\"" : : "i" ((u64)(value))); })

#define CONSTANT(name)		EMIT("constant " #name, name)
/* The kernel defines these in network order, and C++ gets the plain number. */
#define BE16_CONSTANT(name)	EMIT("constant " #name, be16_to_cpu(name))
#define BE32_CONSTANT(name)	EMIT("constant " #name, be32_to_cpu(name))

/*
 * A structure has the members that are listed, in the kernel's order and at the kernel's offsets.
 * Without PAD it ends at the last of them, so a field that a later kernel adds to a user's request
 * stays unknown to us, and must be zero.
 */
#define STRUCT(type)		EMIT("struct " #type, 0)
#define PAD(type)		EMIT("offset", sizeof(struct type))
#define END()			EMIT("end", 0)

#define TYPED_MEMBER(prefix, type, member, name) ({			\
	EMIT("offset", offsetof(struct type, member));			\
	EMIT(prefix " " #name, sizeof_field(struct type, member));	\
})
#define MEMBER(type, member)		TYPED_MEMBER("u", type, member, member)
#define BIG_ENDIAN_MEMBER(type, member)	TYPED_MEMBER("planar::Be", type, member, member)
/* A nested member has only the last part of its name, unless it is given another. */
#define MEMBER_AS(type, member, name)	TYPED_MEMBER("u", type, member, name)
/* A pointer or a nested structure, with the type that it has in C++. */
#define MEMBER_OF(type, member, cxx_type) ({				\
	EMIT("offset", offsetof(struct type, member));			\
	EMIT("typed " #cxx_type " " #member, sizeof_field(struct type, member)); \
})

#endif
