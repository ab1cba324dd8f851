// SPDX-License-Identifier: GPL-2.0
// A dma-buf that the process can also map, which needs no GPU.
#pragma once

#include "endpoint.h"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

namespace probe {

struct Dmabuf {
    explicit Dmabuf(std::size_t bytes) : size{bytes} {
        const int memfd = ::memfd_create("probe", MFD_ALLOW_SEALING);
        const int device = ::open("/dev/udmabuf", O_RDWR);
        udmabuf_create request{.memfd = static_cast<std::uint32_t>(memfd), .size = size};
        if (::ftruncate(memfd, static_cast<off_t>(size)) == 0 &&
            ::fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
            fd = ::ioctl(device, UDMABUF_CREATE, &request);
        const int error = fd < 0 ? errno : 0;
        memory =
            static_cast<char*>(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0));
        ::close(device);
        ::close(memfd);
        check(error, "udmabuf");
    }
    Dmabuf(const Dmabuf&) = delete;
    ~Dmabuf() {
        ::munmap(memory, size);
        ::close(fd);
    }

    std::size_t size;
    int fd = -1;
    char* memory;
};

} // namespace probe
