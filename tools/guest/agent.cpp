// SPDX-License-Identifier: GPL-2.0
#include "job.h"
#include "roles.h"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <map>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace guest {
namespace {

int watch_children() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    return ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

int listen_for_simctl() {
    const int listener = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const sockaddr_un address = simctl_address();
    if (::bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) < 0 ||
        ::listen(listener, SOMAXCONN) < 0)
        die(simctl_socket);
    return listener;
}

// Needs no new process, so it works in a guest that is stuck.
int write_file(const std::vector<std::string>& request) {
    const int file = ::open(request[0].c_str(), O_WRONLY | O_CLOEXEC);
    const int error =
        file < 0 || ::write(file, request[1].data(), request[1].size()) < 0 ? errno : 0;
    ::close(file);
    return error;
}

class Agent {
public:
    [[noreturn]] void run() {
        channel_.send(0, Kind::hello);
        for (;;) {
            std::vector<pollfd> waits{
                {channel_.descriptor(), POLLIN, 0}, {signals_, POLLIN, 0}, {listener_, POLLIN, 0}};
            for (const auto& [id, job] : jobs_)
                job.add_waits(waits);
            ::poll(waits.data(), waits.size(), -1);
            if (waits[0].revents)
                obey(channel_.receive());
            if (waits[1].revents)
                reap();
            if (waits[2].revents)
                relay_simctl();
            for (auto& [id, job] : jobs_)
                job.pump();
            std::erase_if(jobs_, [](const auto& entry) { return entry.second.finished(); });
        }
    }

private:
    void obey(Frame frame) {
        const auto job = jobs_.find(frame.job);
        if (frame.kind == Kind::start) {
            jobs_.try_emplace(frame.job, channel_, frame.job, words(frame.payload));
        } else if (frame.kind == Kind::write_file) {
            channel_.send(frame.job, Kind::exit, std::to_string(write_file(words(frame.payload))));
        } else if (frame.kind == Kind::simctl) {
            const auto client = static_cast<int>(frame.job);
            // With room for all of it, a client that does not read cannot hold the agent up.
            const auto room = static_cast<int>(frame.payload.size() + max_message);
            ::setsockopt(client, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room));
            ::send(client, frame.payload.data(), frame.payload.size(), MSG_NOSIGNAL);
            ::close(client);
        } else if (job == jobs_.end()) {
            return;
        } else if (frame.kind == Kind::input) {
            job->second.feed(std::move(frame.payload));
        } else if (frame.kind == Kind::consumed) {
            job->second.confirm(std::stoul(frame.payload));
        } else if (frame.kind == Kind::close) {
            job->second.close_output(static_cast<Kind>(std::stoi(frame.payload)));
        } else if (frame.kind == Kind::resize) {
            job->second.resize(frame.payload);
        } else {
            job->second.signal(std::stoi(frame.payload));
        }
    }

    void reap() {
        for (signalfd_siginfo ignored{}; ::read(signals_, &ignored, sizeof(ignored)) > 0;)
            continue;
        int status = 0;
        for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;)
            for (auto& [id, job] : jobs_)
                if (job.pid() == pid)
                    job.exited(status);
    }

    // The client's descriptor serves as the job's number, until the answer comes.
    void relay_simctl() {
        const int client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
        std::string request(max_message, '\0');
        const ssize_t size = ::recv(client, request.data(), request.size(), 0);
        if (size > 0)
            channel_.send(client, Kind::simctl, std::string_view{request}.substr(0, size));
        else
            ::close(client);
    }

    Channel channel_;
    int signals_ = watch_children();
    int listener_ = listen_for_simctl();
    std::map<std::uint32_t, Job> jobs_;
};

} // namespace

void serve() { Agent{}.run(); }

} // namespace guest
