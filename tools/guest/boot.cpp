// SPDX-License-Identifier: GPL-2.0
#include "roles.h"

#include <cerrno>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace guest {
namespace {

void mount_at(const char* target, const char* type, const char* source, unsigned long flags = 0,
              const char* options = nullptr) {
    ::mkdir(target, 0755);
    if (::mount(source, target, type, flags, options) < 0)
        die(std::string{"mounting "} + target);
}

// Their names sort in the order of their dependencies.
void load_modules() {
    glob_t found{};
    ::glob("/modules/*", 0, nullptr, &found);
    for (const char* path : std::span{found.gl_pathv, found.gl_pathc}) {
        const int file = ::open(path, O_RDONLY | O_CLOEXEC);
        if (::syscall(SYS_finit_module, file, "", 0) < 0)
            die(path);
        ::close(file);
    }
    ::globfree(&found);
}

void enter_root() {
    mount_at("/disk", "erofs", "/dev/vda", MS_RDONLY);
    mount_at("/changes", "tmpfs", "tmpfs");
    ::mkdir("/changes/upper", 0755);
    ::mkdir("/changes/work", 0755);
    mount_at("/new", "overlay", "overlay", 0,
             "lowerdir=/disk,upperdir=/changes/upper,workdir=/changes/work");
    ::close(::creat("/new/usr/local/bin/simctl", 0755));
    mount_at("/new/usr/local/bin/simctl", nullptr, "/init", MS_BIND);
    mount_at("/new/dev", nullptr, "/dev", MS_MOVE);
    if (::chdir("/new") < 0 || ::mount(".", "/", nullptr, MS_MOVE, nullptr) < 0 ||
        ::chroot(".") < 0)
        die("entering the root");
}

void bring_up_loopback() {
    ifreq request{};
    std::string_view{"lo"}.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_UP;
    const int handle = ::socket(AF_INET, SOCK_DGRAM, 0);
    ::ioctl(handle, SIOCSIFFLAGS, &request);
    ::close(handle);
}

} // namespace

void boot() {
    mount_at("/dev", "devtmpfs", "devtmpfs");
    load_modules();
    enter_root();
    mount_at("/proc", "proc", "proc");
    mount_at("/sys", "sysfs", "sysfs");
    mount_at("/dev/console", nullptr, "/dev/null",
             MS_BIND); // the serial line is the kernel's alone
    mount_at("/dev/pts", "devpts", "devpts");
    for (const char* scratch : {"/dev/shm", "/run", "/tmp"})
        mount_at(scratch, "tmpfs", "tmpfs");
    mount_at("/run/lock", "tmpfs", "tmpfs");
    ::mkdir("/run/planar", 0755);
    mount_at("/run/planar/lab", "9p", "lab", MS_RDONLY, "trans=virtio,msize=512000");
    // Not every kernel has these.
    ::mount("configfs", "/sys/kernel/config", "configfs", 0, nullptr);
    ::mount("debugfs", "/sys/kernel/debug", "debugfs", 0, nullptr);
    ::mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, nullptr);
    const char* links[][2] = {{"/proc/self/fd", "/dev/fd"},
                              {"fd/0", "/dev/stdin"},
                              {"fd/1", "/dev/stdout"},
                              {"fd/2", "/dev/stderr"}};
    for (const auto& [target, name] : links)
        if (::symlink(target, name) < 0)
            die(name);
    const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
    if (::sethostname("lab", 3) < 0 || ::setrlimit(RLIMIT_MEMLOCK, &unlimited) < 0)
        die("setting up");
    bring_up_loopback();
    place_virtual_functions();
}

} // namespace guest
