// SPDX-License-Identifier: GPL-2.0
#include "lab/machine.h"

#include "config/assembly.h"
#include "lab/control.h"

#include <sys/prctl.h>

namespace sim {
namespace {

constexpr unsigned first_pci_slot = 8;
constexpr std::chrono::milliseconds poll_interval{5};

} // namespace

Slot::Slot(const AdapterSpec& spec, Node& node, Fabric& fabric, Journal& journal, unsigned pci_slot)
    : pci_address{std::format("0000:00:{:02x}.{:d}", pci_slot, spec.is_second_function)},
      socket{spec.name + ".socket"}, recorder{journal, spec.name},
      adapter{spec, node, fabric, bus, recorder, journal.layouts}, server{socket, adapter, bus} {}

Machine::Machine(const Hardware& hardware, const Topology* topology, Journal& journal)
    : layouts_{journal.layouts} {
    unsigned pci_slot = first_pci_slot - 1;
    for (Node* node : assemble(fabric_, hardware, topology)) {
        const AdapterSpec& spec = hardware.adapters[slots_.size()];
        Hca* first = spec.is_second_function ? &slots_.back().adapter.hca() : nullptr;
        Hca& hca =
            slots_.emplace_back(spec, *node, fabric_, journal, pci_slot += !first).adapter.hca();
        if ((hca.sibling = first))
            first->sibling = &hca;
    }
}

void Machine::run() {
    Json adapters = Json::array();
    for (Slot& slot : slots_) {
        const Hca& hca = slot.adapter.hca();
        adapters.push_back({{"name", hca.spec.name},
                            {"pci_address", slot.pci_address},
                            {"socket", slot.socket},
                            {"is_ethernet", hca.is_ethernet()},
                            {"planes", hca.is_multi_plane() ? hca.spec.planes : 0},
                            {"port_guid", hca.settings().guid[0]},
                            {"cabled", hca.data_port().link_up()}});
    }
    ::prctl(PR_SET_TIMERSLACK, 1); // the usual 50 us would be added to each latency
    tell_lab({{"ready", adapters}});
    for (;;) {
        bool busy = false;
        std::vector<pollfd> waits;
        for (Slot& slot : slots_) {
            busy |= slot.adapter.poll();
            waits.push_back({.fd = slot.server.descriptor(), .events = POLLIN});
        }
        waits.push_back({.fd = STDIN_FILENO, .events = POLLIN});
        wait(waits, busy);
        bool served = false;
        for (std::size_t i = 0; i < slots_.size(); ++i) {
            if (waits[i].revents)
                slots_[i].server.serve();
            served |= waits[i].revents != 0;
        }
        // Doorbells are posted writes: a request must not overtake those rung before it.
        if (waits.back().revents && !served && !serve_lab())
            return;
    }
}

// Until a message comes or a timer is due. With nothing to do, it uses no processor time.
void Machine::wait(std::span<pollfd> waits, bool polling) {
    using namespace std::chrono;
    Timers& timers = fabric_.timers();
    const auto elapsed = [&] { return steady_clock::now() - started_; };
    std::optional<nanoseconds> due = timers.next();
    if (polling)
        due = std::min(due.value_or(nanoseconds::max()), elapsed() + poll_interval);
    const nanoseconds left = std::max(due.value_or(0ns) - elapsed(), 0ns);
    const timespec limit{left / 1s, (left % 1s).count()};
    if (::ppoll(waits.data(), waits.size(), due ? &limit : nullptr, nullptr) < 0 && errno != EINTR)
        checked(-1, "poll");
    timers.advance_to(elapsed());
    fabric_.run();
}

bool Machine::serve_lab() {
    std::array<char, 4096> chunk;
    const ssize_t size = ::read(STDIN_FILENO, chunk.data(), chunk.size());
    if (size <= 0)
        return false;
    unread_.append(chunk.data(), size);
    for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;
         unread_.erase(0, end + 1)) {
        const Json reply = control(slots_, layouts_, std::string_view{unread_}.substr(0, end));
        fabric_.run();
        tell_lab(reply);
    }
    return true;
}

} // namespace sim
