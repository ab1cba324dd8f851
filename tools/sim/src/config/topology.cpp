// SPDX-License-Identifier: GPL-2.0
#include "config/topology.h"

#include "base/rules.h"
#include "base/text_file.h"
#include "config/topology_line.h"

#include <deque>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace sim {
namespace {

using namespace topology_line;

// These are locally administered, and outside the service IDs that ib_cm keeps for itself.
constexpr u64 first_invented_guid = 0x0a00'0000'0010'0000;
constexpr u64 max_ports_of_node = 254;

std::string canonical(std::string_view id) {
    const auto guid = guid_in(id);
    return guid ? std::format("{}-{:x}", lowercase(id.substr(0, 1)), *guid) : lowercase(id);
}

class Reader {
public:
    explicit Reader(const std::string& name) : name_{name} {}

    void read_line(std::string_view text) {
        ++line_;
        Line parsed;
        try {
            parsed = parse(text);
        } catch (const BadInput& error) {
            fail(line_, error.what());
        }
        std::visit([&](auto& item) { add(std::move(item)); }, parsed);
    }

    Topology finish() {
        if (attributes_line_ != 0)
            fail(attributes_line_, "no node follows this line; is the file cut off?");
        if (result_.nodes.empty() && report_)
            throw BadInput{std::format("{}: this is the output of ibnetdiscover {}, which lacks "
                                       "the {}; run it without that option",
                                       name_, report_->option, report_->lacks)};
        if (result_.nodes.empty())
            throw BadInput{name_ + ": no Switch, Ca or Hca line; is this ibnetdiscover's output?"};
        // A dump starts with a switch. Any later cut leaves a cable with only one end.
        if (result_.nodes.size() == 1 && result_.nodes[0].is_switch && ends_.empty())
            fail(records_[0].line,
                 "no cable or other node follows this switch; is the file cut off?");
        for (const Stated& end : ends_)
            join(end);
        return std::move(result_);
    }

private:
    struct Record {
        std::string id;
        std::size_t line;
        std::vector<u32> end_of_port; // 1 + an index into ends_, or 0
    };
    struct Stated : CableEnd {
        std::size_t node;
        std::size_t line;
    };

    [[noreturn]] void fail(std::size_t line, const std::string& cause) const {
        throw BadInput{std::format("{}:{}: {}", name_, line, cause)};
    }

    void add(Other) {}
    void add(Report report) { report_ = report; }

    void add(Attribute attribute) {
        using enum Attribute::Kind;
        attributes_line_ = line_;
        if (attribute.kind == vendor)
            next_.vendor = attribute.value;
        else if (attribute.kind == device)
            next_.device = attribute.value;
        else
            (attribute.kind == guid ? next_.guid : next_.system_guid) = attribute.value;
    }

    void add(NodeHeader header) {
        const std::size_t index = records_.size();
        if (header.ports == 0 || header.ports > max_ports_of_node)
            fail(line_,
                 std::format("a node has 1 to {} ports, not {}", max_ports_of_node, header.ports));
        if (index == Topology::max_nodes)
            fail(line_, std::format("more nodes than the limit of {}", Topology::max_nodes));
        if ((total_ports_ += header.ports) > Topology::max_ports)
            fail(line_, std::format("more ports than the limit of {}", Topology::max_ports));
        NodeSpec node = std::exchange(next_, {});
        attributes_line_ = 0;
        node.is_switch = header.is_switch;
        node.is_router = header.is_router;
        node.ports = header.ports;
        node.description = header.description.value_or(header.id);
        if (node.guid == 0)
            node.guid = guid_in(header.id).value_or(first_invented_guid + (index << 8));
        if (node.system_guid == 0)
            node.system_guid = node.guid;
        if (const auto [first, fresh] = by_guid_.emplace(node.guid, index); !fresh)
            fail(line_, std::format("duplicate GUID {:#018x}, first on line {}", node.guid,
                                    records_[first->second].line));
        if (const auto [first, fresh] = by_id_.emplace(canonical(header.id), index); !fresh)
            fail(line_, std::format("duplicate node \"{}\", first on line {}", header.id,
                                    records_[first->second].line));
        records_.push_back({std::move(header.id), line_, std::vector<u32>(header.ports + 1)});
        result_.nodes.push_back(std::move(node));
    }

    void add(CableEnd end) {
        if (records_.empty() || attributes_line_ != 0)
            fail(line_, "a port with no Switch, Ca or Hca line above it; is the file cut off?");
        Record& record = records_.back();
        if (!has_port(record, end.port))
            fail(line_, std::format("\"{}\" has no port {}", record.id, end.port));
        if (const u32 earlier = record.end_of_port[end.port])
            fail(line_, std::format("port {} already has a cable, on line {}", end.port,
                                    ends_[earlier - 1].line));
        ends_.push_back({std::move(end), records_.size() - 1, line_});
        record.end_of_port[ends_.back().port] = ends_.size();
    }

    static bool has_port(const Record& record, u64 port) {
        return port > 0 && port < record.end_of_port.size();
    }

    const Stated& far_end(const Stated& end) const {
        const auto peer = by_id_.find(canonical(end.peer));
        if (peer == by_id_.end())
            fail(end.line,
                 std::format(
                     "the cable leads to \"{}\", which the file never describes; is it cut off?",
                     end.peer));
        const Record& record = records_[peer->second];
        if (!has_port(record, end.peer_port))
            fail(end.line, std::format("\"{}\" has no port {}", end.peer, end.peer_port));
        if (record.end_of_port[end.peer_port] == 0)
            fail(
                end.line,
                std::format("the cable's two ends disagree: \"{}\" (line {}) has none on port {}{}",
                            end.peer, record.line, end.peer_port,
                            &record == &records_.back() ? "; is the file cut off?" : ""));
        return ends_[record.end_of_port[end.peer_port] - 1];
    }

    void join(const Stated& end) {
        const Stated& far = far_end(end);
        if (&far == &end)
            fail(end.line, "the cable leads back into its own port");
        if (canonical(far.peer) != canonical(records_[end.node].id) || far.peer_port != end.port)
            fail(end.line,
                 std::format("the cable's two ends disagree: line {} leads to \"{}\" port {}",
                             far.line, far.peer, far.peer_port));
        if (end.peer_port_guid && far.port_guid && end.peer_port_guid != far.port_guid)
            fail(end.line,
                 std::format("the cable's two ends disagree: line {} gives port GUID {:#018x}",
                             far.line, far.port_guid));
        if (end.line < far.line)
            result_.cables.push_back(
                {{claim(end, far), claim(far, end)}, end.rate.value_or(far.rate.value_or(Rate{}))});
    }

    Topology::End claim(const Stated& end, const Stated& far) {
        const u64 guid = end.port_guid ? end.port_guid : far.peer_port_guid;
        const Stated* first = port_guids_.emplace(guid, &end).first->second;
        if (guid != 0 && first->node != end.node)
            fail(std::max(end.line, first->line),
                 std::format("duplicate port GUID {:#018x}, first on line {}", guid,
                             std::min(end.line, first->line)));
        return {end.node, static_cast<u8>(end.port), guid};
    }

    std::string name_;
    std::size_t line_ = 0;
    std::size_t attributes_line_ = 0;
    std::size_t total_ports_ = 0;
    std::optional<Report> report_;
    NodeSpec next_;
    Topology result_;
    std::vector<Record> records_;
    std::deque<Stated> ends_;
    std::unordered_map<std::string, std::size_t> by_id_;
    std::unordered_map<u64, std::size_t> by_guid_;
    std::unordered_map<u64, const Stated*> port_guids_;
};

} // namespace

std::string Topology::summary() const {
    const std::size_t switches = std::ranges::count_if(nodes, &NodeSpec::is_switch);
    const std::size_t routers = std::ranges::count_if(nodes, &NodeSpec::is_router);
    return std::format("{} switches, {} adapters, {} cables", switches,
                       nodes.size() - switches - routers, cables.size());
}

Topology parse_topology(std::string_view text, const std::string& name) {
    if (text.find_first_not_of(" \t\n") == std::string_view::npos)
        throw BadInput{name + ": the file is empty; did ibnetdiscover fail?"};
    Reader reader{name};
    for (const auto line : std::views::split(text, '\n'))
        reader.read_line(std::string_view{line});
    return reader.finish();
}

Topology read_topology(const std::string& path) {
    return parse_topology(normalise_text(read_file(path, Topology::max_mebibytes), path), path);
}

} // namespace sim
