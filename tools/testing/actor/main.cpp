// SPDX-License-Identifier: GPL-2.0
// Reads a line of steps, runs them at once, and prints a line for each. See tools/soak/actor.py.
//
//   in:   DELAY_US NTH_ALLOCATION NAME ARGUMENT... [| ...]
//   out:  SECONDS ALLOCATIONS ERRNO[,ERRNO...] TEXT
#include "../loop/marks.h"
#include "steps.h"

#include <cstdarg>
#include <fcntl.h>
#include <format>
#include <fstream>
#include <future>
#include <glob.h>
#include <iostream>
#include <iterator>
#include <ranges>
#include <sstream>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <thread>

namespace actor {
namespace {

thread_local std::string refusals;

struct Request {
    explicit Request(std::istringstream line) {
        line >> delay >> nth >> name;
        arguments.assign(std::istream_iterator<std::string>{line}, {});
    }
    unsigned delay = 0, nth = 0;
    std::string name;
    Words arguments;
};

std::string perform(const Steps& steps, const Request& request) {
    const std::string countdown = "/proc/thread-self/fail-nth";
    std::this_thread::sleep_for(std::chrono::microseconds{request.delay});
    refusals.clear();
    if (request.nth)
        write_file(countdown, std::to_string(request.nth));
    int error = 0;
    std::string text;
    const auto started = std::chrono::steady_clock::now();
    try {
        steps.at(request.name)(request.arguments);
    } catch (const std::exception& failure) {
        const auto* numbered = dynamic_cast<const std::system_error*>(&failure);
        error = numbered && numbered->code() ? numbered->code().value() : EPROTO;
        text = failure.what();
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    const unsigned left = request.nth ? std::stoul(read_word(countdown)) : 0;
    if (left)
        write_file(countdown, "0");
    return std::format("{} {} {}{} {}", took.count(), request.nth - left, error, refusals, text);
}

// TIMES NAME ARGUMENT... [, NAME ARGUMENT...]
void repeat(const Steps& steps, const Words& words) {
    std::vector<std::function<void()>> pass;
    for (const auto& step : words | std::views::drop(1) | std::views::split(std::string{","}))
        pass.emplace_back(std::bind(steps.at(step.front()), Words{step.begin() + 1, step.end()}));
    mark(MARK_START);
    for (unsigned left = std::stoul(words.at(0)); left > 0; --left)
        for (const auto& step : pass)
            step();
    mark(MARK_STOP);
}

} // namespace

std::string read_word(const std::string& path) {
    std::string word;
    std::ifstream{path} >> word;
    return word;
}

void write_file(const std::string& path, const std::string& text) {
    const Descriptor file{::open(path.c_str(), O_WRONLY), path};
    checked(::write(file, text.data(), text.size()), path);
}

Words matching(const std::string& pattern) {
    glob_t found{};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    Words paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
    ::globfree(&found);
    return paths;
}

} // namespace actor

// libmlx5 reports some failures under a number of its own choosing, so the kernel's is noted here.
int ioctl(int descriptor, unsigned long request, ...) noexcept {
    va_list rest;
    va_start(rest, request);
    const long result = ::syscall(SYS_ioctl, descriptor, request, va_arg(rest, void*));
    va_end(rest);
    if (const int error = errno; result < 0) {
        actor::refusals += "," + std::to_string(error);
        errno = error;
    }
    return static_cast<int>(result);
}

int main() {
    using namespace actor;
    // kmemleak says which thread made what it finds, and threads inherit the name.
    Steps steps{{"name", [](const Words& name) { ::prctl(PR_SET_NAME, name.at(0).c_str()); }}};
    for (Steps group : {device_steps(), mad_steps(), memory_steps(), object_steps(), user_steps()})
        steps.merge(group);
    steps["start-counting"] = [](const Words&) { mark(MARK_START); };
    steps["stop-counting"] = [](const Words&) { mark(MARK_STOP); };
    steps["repeat"] = [&](const Words& words) { repeat(steps, words); };
    for (std::string line; std::getline(std::cin, line);) {
        std::vector<std::future<std::string>> answers;
        std::istringstream parts{line};
        const auto manner = line.contains('|') ? std::launch::async : std::launch::deferred;
        for (std::string part; std::getline(parts, part, '|');)
            answers.push_back(
                std::async(manner, perform, std::cref(steps), Request{std::istringstream{part}}));
        for (auto& answer : answers)
            std::cout << answer.get() << '\n';
        std::cout.flush();
    }
}
