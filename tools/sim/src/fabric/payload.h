/* SPDX-License-Identifier: GPL-2.0 */
// What a packet carries: bytes of its own, or the guest's where they lie.
#pragma once

#include "base/bytes.h"

namespace sim {

class Payload {
public:
    Payload() = default;
    Payload(Bytes own) : own_{std::move(own)} {}

    operator View() const { return borrowed_.empty() ? View{own_} : borrowed_; }
    std::size_t size() const { return View{*this}.size(); }

    // Guest memory stays mapped until `Fabric::run` returns, and by then every packet has arrived.
    void append_from_guest(View piece) {
        if (size() == 0)
            borrowed_ = piece;
        else
            append(piece);
    }
    void append(View piece) {
        own();
        own_.insert(own_.end(), piece.begin(), piece.end());
    }
    // Takes a copy, so that what the guest later does to its memory makes no difference.
    Bytes& own() {
        if (!borrowed_.empty())
            own_ = owned(std::exchange(borrowed_, {}));
        return own_;
    }

private:
    Bytes own_;
    View borrowed_;
};

inline std::size_t size_of(std::span<const Payload> pieces) {
    std::size_t size = 0;
    for (const Payload& piece : pieces)
        size += piece.size();
    return size;
}

} // namespace sim
