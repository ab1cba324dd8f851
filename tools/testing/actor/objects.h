// SPDX-License-Identifier: GPL-2.0
// The verbs objects that the actor has made. Each is known by its kind.
#pragma once

#include "endpoint.h"
#include "steps.h"

namespace actor {

using probe::check;
using Makers = std::map<std::string, void (*)()>;

struct Object {
    std::string kind;
    void* pointer;
    std::function<int()> destroy;
};

inline std::vector<Object> objects; // in the order of their making
inline std::vector<std::uint8_t> memory(3 << 20);

inline std::vector<Object>::iterator find(const std::string& kind) {
    const auto found = std::ranges::find(objects, kind, &Object::kind);
    if (found == objects.end())
        throw std::runtime_error{"there is no " + kind};
    return found;
}

template <typename T> T* the(const std::string& kind) {
    return static_cast<T*>(find(kind)->pointer);
}

template <typename T> void keep(const std::string& kind, T* made, int (*destroy)(T*)) {
    check(made ? 0 : -1, kind.c_str());
    objects.push_back({kind, made, [=] { return destroy(made); }});
}

// The objects that libmlx5 adds to plain verbs, or that need a capability.
Makers offload_makers();

} // namespace actor
