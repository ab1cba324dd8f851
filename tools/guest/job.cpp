// SPDX-License-Identifier: GPL-2.0
#include "job.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <pty.h>
#include <span>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace guest {
namespace {

constexpr int cannot_execute = 126, not_found = 127, killed_base = 128;
constexpr int max_drain_reads = 32; // more than a pipe holds
// A command waits for a slow reader, as at a pipe. The lab confirms well before this is reached.
constexpr std::size_t max_unconfirmed = 256 << 10;

std::vector<char*> pointers(std::span<std::string> strings) {
    std::vector<char*> list;
    for (std::string& each : strings)
        list.push_back(each.data());
    list.push_back(nullptr);
    return list;
}

[[noreturn]] void become(std::span<std::string> request) {
    const std::size_t count = std::stoul(request[2]);
    std::vector<char*> arguments = pointers(request.subspan(3, count));
    std::vector<char*> environment = pointers(request.subspan(3 + count));
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    environ = environment.data();
    const char* culprit = request[1].c_str();
    if (::chdir(culprit) == 0)
        ::execvp(culprit = arguments[0], arguments.data());
    const int error = errno;
    std::fprintf(stderr, "planar-lab: %s: %s in the guest\n", culprit, std::strerror(error));
    std::_Exit(error == ENOENT ? not_found : cannot_execute);
}

winsize parse_size(const std::string& text) {
    std::size_t end = 0;
    const auto rows = static_cast<unsigned short>(std::stoul(text, &end));
    return {rows, static_cast<unsigned short>(std::stoul(text.substr(end))), 0, 0};
}

void close_end(int& fd) {
    if (fd >= 0)
        ::close(std::exchange(fd, -1));
}

} // namespace

Job::Job(const Channel& channel, std::uint32_t id, std::vector<std::string> request)
    : channel_{channel}, id_{id} {
    if (!request[0].empty()) {
        const winsize size = parse_size(request[0]);
        if ((pid_ = ::forkpty(&input_, nullptr, nullptr, &size)) == 0)
            become(request);
        outputs_[0] = ::dup(input_);
    } else {
        int in[2], out[2], err[2];
        if (::pipe2(in, O_CLOEXEC) || ::pipe2(out, O_CLOEXEC) || ::pipe2(err, O_CLOEXEC))
            die("pipe");
        if ((pid_ = ::fork()) == 0) {
            ::setsid();
            ::dup2(in[0], STDIN_FILENO);
            ::dup2(out[1], STDOUT_FILENO);
            ::dup2(err[1], STDERR_FILENO);
            become(request);
        }
        for (const int theirs : {in[0], out[1], err[1]})
            ::close(theirs);
        input_ = in[1];
        outputs_ = {out[0], err[0]};
    }
    if (pid_ < 0)
        die("fork");
    for (const int ours : {input_, outputs_[0], outputs_[1]}) {
        ::fcntl(ours, F_SETFL, O_NONBLOCK);
        ::fcntl(ours, F_SETFD, FD_CLOEXEC);
    }
}

Job::~Job() {
    close_end(input_);
    for (int& output : outputs_)
        close_end(output);
}

// The output of what an ended command left running is dropped, so it never has to wait.
bool Job::may_forward() const { return pid_ == 0 || unconfirmed_ < max_unconfirmed; }

void Job::add_waits(std::vector<pollfd>& waits) const {
    if (may_forward())
        for (const int output : outputs_)
            waits.push_back({output, POLLIN, 0});
    if (!unwritten_.empty())
        waits.push_back({input_, POLLOUT, 0});
}

bool Job::forward(std::size_t stream) {
    static std::array<char, max_message> buffer;
    if (outputs_[stream] < 0)
        return false;
    const ssize_t size = ::read(outputs_[stream], buffer.data(), buffer.size());
    if (size > 0 && pid_ != 0) {
        unconfirmed_ += size;
        channel_.send(id_, stream == 0 ? Kind::output : Kind::errors,
                      {buffer.data(), static_cast<std::size_t>(size)});
    } else if (size == 0 || (size < 0 && errno != EAGAIN)) {
        close_end(outputs_[stream]);
    }
    return size > 0;
}

void Job::pump() {
    if (may_forward()) {
        forward(0);
        forward(1);
    }
    if (unwritten_.empty())
        return;
    const ssize_t size = ::write(input_, unwritten_.data(), unwritten_.size());
    if (size < 0 && errno != EAGAIN)
        unwritten_.clear(); // nobody reads, so no more is asked for
    else if (size > 0 && unwritten_.erase(0, size).empty())
        channel_.send(id_, Kind::consumed);
}

void Job::feed(std::string data) {
    if (data.empty())
        close_end(input_);
    unwritten_ = std::move(data);
}

void Job::close_output(Kind stream) { close_end(outputs_[stream == Kind::output ? 0 : 1]); }

void Job::resize(const std::string& size) const {
    const winsize wanted = parse_size(size);
    ::ioctl(outputs_[0], TIOCSWINSZ, &wanted);
}

void Job::signal(int number) const {
    if (pid_ != 0 && ::kill(-pid_, number) < 0)
        ::kill(pid_, number); // it has no process group of its own yet
}

void Job::exited(int wait_status) {
    for (std::size_t stream = 0; stream < outputs_.size(); ++stream)
        for (int reads = 0; reads < max_drain_reads && forward(stream);)
            ++reads;
    const int status =
        WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : killed_base + WTERMSIG(wait_status);
    channel_.send(id_, Kind::exit, std::to_string(status));
    pid_ = 0;
    feed({});
}

} // namespace guest
