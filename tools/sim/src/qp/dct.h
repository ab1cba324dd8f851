/* SPDX-License-Identifier: GPL-2.0 */
// A DC target. It answers every initiator that knows its access key, and receives through an SRQ.
#pragma once

#include "qp/qp.h"

namespace sim {

class Dct {
public:
    Dct(u32 dctn, QpObjects& objects, const Command& create);

    u32 ece() const { return qp_.ece(); }
    void query(Command& command) const;
    void receive(Port& port, const Packet& packet);
    // It takes no further request. The event follows a little after the command's completion.
    void drain();
    void check_is_drained() const;

private:
    Dct(u32 dctn, QpObjects& objects, const Command& create, Bytes as_create_qp);

    Bytes dctc_;
    Qp qp_;                                 // the same context, in the form that a Responder reads
    std::map<Bytes, Responder> responders_; // by the address and the number of their initiator
};

} // namespace sim
