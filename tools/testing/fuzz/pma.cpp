// SPDX-License-Identifier: GPL-2.0
// The core's performance agent, built for user space. Every request gets a whole reply.
#include "performance_agent.hpp"

#include <cstdlib>
#include <cstring>
#include <fuzzer/FuzzedDataProvider.h>

using namespace planar;

namespace {

// The agent may ask for counts and nothing else.
struct Counts final : Provider {
    explicit Counts(FuzzedDataProvider& source) : input{source} {}

    template <typename T> T any() {
        T value{};
        input.ConsumeData(&value, sizeof(value));
        return value;
    }
    Result<TrafficCounts> traffic(Path) override { return any<TrafficCounts>(); }
    Result<ErrorCounts> errors(Path) override { return any<ErrorCounts>(); }

    const Identity& identity() const override { std::abort(); }
    PortFacts facts(u32) const override { std::abort(); }
    void send_events_to(EventSink*) override { std::abort(); }
    Result<PortStatus> status(Path) override { std::abort(); }
    Result<> read_pkeys(u32, std::span<u16>) override { std::abort(); }
    Result<> read_gids(u32, std::span<Gid>) override { std::abort(); }
    Result<> change_capabilities(u32, u32, u32) override { std::abort(); }
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE>) override {
        std::abort();
    }
    bool answers(MadClass) const override { std::abort(); }
    Result<> answer(Path, bool, bool, const Mad&, Mad&) override { std::abort(); }
    std::span<const char* const> statistic_names() const override { std::abort(); }
    Result<> read_statistics(u32, std::span<u64>) override { std::abort(); }

    FuzzedDataProvider& input;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
    FuzzedDataProvider input{data, size};
    Counts counts{input};
    const Mad request = counts.any<Mad>();
    Mad reply = request;
    const bool answered = answer_performance_request(counts, {1, 0}, 1, request, reply).has_value();

    // A refusal echoes the header and leaks nothing else.
    Mad refusal{.header = request.header};
    refusal.header.method = MadMethod::get_response;
    refusal.header.status = reply.header.status;
    if (!answered ||
        std::memcmp(&reply, &refusal, reply.header.status ? sizeof(Mad) : sizeof(MadHeader)) != 0)
        std::abort();
    return 0;
}
