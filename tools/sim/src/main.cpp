// SPDX-License-Identifier: GPL-2.0
// planar-sim: ConnectX adapters on an InfiniBand fabric, served to QEMU over vfio-user.
#include "base/text_file.h"
#include "fabric/capture.h"
#include "lab/machine.h"

#include <CLI/CLI.hpp>
#include <iostream>

namespace sim {
namespace {

struct Options {
    std::string hardware;
    std::string layouts;
    std::string topology;
    std::string trace;
    std::string pcap;
    std::vector<std::string> allowed;
    u32 seed = Backlog::default_seed;
};

void check_rules(const std::vector<std::string>& names) {
    std::string known;
    for (const Rule& each : rule::all)
        known += std::format(" {}", each.name);
    for (const std::string& name : names)
        if (std::ranges::find(rule::all, name, &Rule::name) == rule::all.end())
            throw BadInput{std::format("--allow: no rule {}; there are{}", name, known)};
}

void serve(const Options& options) {
    check_rules(options.allowed);
    const Layouts layouts{read_file(options.layouts, 16)};
    const Hardware hardware = read_hardware(options.hardware, layouts);
    const auto topology =
        options.topology.empty() ? std::nullopt : std::optional{read_topology(options.topology)};
    Journal journal{layouts, {options.allowed.begin(), options.allowed.end()}};
    Machine machine{hardware, topology ? &*topology : nullptr, journal, options.seed};
    if (!options.trace.empty())
        journal.open_trace(options.trace);
    std::optional<Capture> capture;
    if (!options.pcap.empty()) {
        Capture& file = capture.emplace(options.pcap);
        machine.fabric().set_tap(
            [&](const Port& port, const Packet& packet) { file.add(port, packet); });
        machine.fabric().set_frame_tap([&](const Frame& frame) { file.add(frame); });
    }
    machine.run();
}

int run(int argc, char** argv) {
    Options options;
    CLI::App app{"Emulates ConnectX adapters on an InfiniBand fabric. planar-lab starts it."};
    app.require_subcommand(1);
    CLI::App& server =
        *app.add_subcommand("serve", "Listen on one socket per adapter, in this directory");
    server.add_option("--hardware", options.hardware, "A hardware file")->required();
    server.add_option("--layouts", options.layouts, "The guest kernel's mlx5_ifc.h")->required();
    server.add_option("--topology", options.topology,
                      "Output of ibnetdiscover, or an ibsim net file");
    server.add_option("--trace", options.trace, "Write JSON lines here");
    server.add_option("--pcap", options.pcap, "Write packets here");
    server.add_option("--allow", options.allowed, "Report this rule as a warning");
    server.add_option("--seed", options.seed, "Chooses the order of work that may run in any")
        ->capture_default_str();
    app.add_subcommand("topology", "Check and count a topology file")
        ->add_option("file", options.topology)
        ->required();
    CLI11_PARSE(app, argc, argv);
    if (server.parsed())
        serve(options);
    else
        tell_lab({{"reply", read_topology(options.topology).summary()}});
    return 0;
}

} // namespace
} // namespace sim

int main(int argc, char** argv) try {
    return sim::run(argc, argv);
} catch (const std::exception& error) {
    sim::tell_lab({{"fatal", error.what()}});
    return 1;
}
