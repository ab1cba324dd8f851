// SPDX-License-Identifier: GPL-2.0
#include "lab/machine.h"

#include "config/assembly.h"
#include "fw/capabilities.h"
#include "lab/control.h"

#include <sys/prctl.h>

namespace sim {
namespace {

constexpr std::chrono::milliseconds poll_interval{5};
// A backlog grows while more messages are waiting, but for no more rounds than this.
constexpr unsigned max_rounds_deferred = 64;

} // namespace

ServedFunction::ServedFunction(const AdapterSpec& spec, Node* node, Card& card, Journal& journal)
    : pci_address{std::format("0000:00:{:02x}.{}", spec.devfn >> 3, spec.devfn & 7)},
      socket{std::format("{}-{}.socket", spec.host.empty() ? "host" : spec.host, spec.name)},
      recorder{journal, spec.host, spec.name},
      function{node ? card.add_port(spec, *node, bus, recorder) : card.add_vf(spec, bus, recorder)},
      server{socket, function, bus} {}

Machine::Machine(const Hardware& hardware, const Topology* topology, Journal& journal, u32 seed)
    : layouts_{journal.layouts} {
    for (std::size_t index = 0; Node * node : assemble(fabric_, hardware, topology)) {
        const AdapterSpec& spec = hardware.adapters[index++];
        if (!spec.is_second_function)
            cards_.emplace_back(fabric_, layouts_);
        functions_.emplace_back(spec, node, cards_.back(), journal);
        for (const AdapterSpec& vf : spec.vfs)
            functions_.emplace_back(vf, nullptr, cards_.back(), journal);
    }
    for (ServedFunction& served : functions_)
        served.function.defer_work(seed);
}

void Machine::run() {
    Json adapters = Json::array();
    for (ServedFunction& served : functions_) {
        const Vhca& vhca = served.function.vhca();
        const PhysicalPort& port = served.function.vport().port;
        adapters.push_back({{"host", vhca.spec.host},
                            {"name", vhca.spec.name},
                            {"pci_address", served.pci_address},
                            {"socket", served.socket},
                            {"is_ethernet", vhca.is_ethernet()},
                            {"is_vf", vhca.spec.vport_number != 0},
                            {"planes", vhca.is_multi_plane() ? port.planes : 0},
                            {"port_guid", port.settings().guid[0]},
                            {"cabled", port.data_link().link_up()},
                            {"withheld", withheld_from_capture(vhca.spec)}});
    }
    ::prctl(PR_SET_TIMERSLACK, 1); // the usual 50 us would be added to each latency
    tell_lab({{"ready", adapters}});
    for (unsigned rounds_deferred = 0;;) {
        std::optional<Timers::Duration> patience;
        std::vector<pollfd> waits;
        for (ServedFunction& served : functions_) {
            if (served.function.poll())
                patience = poll_interval;
            waits.push_back({.fd = served.server.descriptor(), .events = POLLIN});
        }
        waits.push_back({.fd = STDIN_FILENO, .events = POLLIN});
        if (rounds_deferred > 0)
            patience = Timers::Duration::zero();
        wait(waits, patience);
        bool was_served = false;
        for (std::size_t i = 0; i < functions_.size(); ++i) {
            if (waits[i].revents)
                functions_[i].server.serve();
            was_served |= waits[i].revents != 0;
        }
        bool has_backlog = false;
        for (ServedFunction& served : functions_) {
            if (!was_served || rounds_deferred % max_rounds_deferred == max_rounds_deferred - 1)
                served.function.run_backlog(!was_served);
            has_backlog |= served.function.has_backlog();
        }
        rounds_deferred = was_served && has_backlog ? rounds_deferred + 1 : 0;
        // Doorbells are posted writes: a request must not overtake those rung before it.
        if (waits.back().revents && !was_served && !serve_lab())
            return;
    }
}

// Waits until a message comes or a timer is due. With nothing to do, it uses no processor time.
void Machine::wait(std::span<pollfd> waits, std::optional<Timers::Duration> patience) {
    using namespace std::chrono;
    Timers& timers = fabric_.timers();
    const auto elapsed = [&] { return steady_clock::now() - started_; };
    std::optional<nanoseconds> due = timers.next();
    if (patience)
        due = std::min(due.value_or(nanoseconds::max()), elapsed() + *patience);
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
        const Json reply =
            control(fabric_, functions_, layouts_, std::string_view{unread_}.substr(0, end));
        fabric_.run();
        tell_lab(reply);
    }
    return true;
}

} // namespace sim
