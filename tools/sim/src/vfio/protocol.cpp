// SPDX-License-Identifier: GPL-2.0
#include "vfio/protocol.h"

#include <cstring>
#include <format>
#include <linux/vfio.h>

namespace sim {
namespace {

enum Request : u8 {
    version = 1,
    dma_map,
    dma_unmap,
    get_device_info,
    get_region_info,
    get_irq_info = 7,
    set_irqs,
    region_read,
    region_write,
    device_reset = 13,
};

struct Version {
    u16 major, minor;
};
struct DmaMap {
    u32 size_of_this, flags;
    u64 file_offset, address, size;
};
struct DmaUnmap {
    u32 size_of_this, flags;
    u64 address, size;
};
struct DeviceInfo {
    u32 size_of_this, flags, regions, interrupts;
};
struct IrqSet {
    u32 size_of_this, flags, index, start, count;
};
struct Access {
    u64 offset;
    u32 region, count;
};

struct Failure {
    int number;
};

template <typename T> T unpack(View body) {
    T value;
    std::memcpy(&value, slice(body, 0, sizeof(T)).data(), sizeof(T));
    return value;
}

template <typename T> Bytes pack(const T& value, View tail = {}) {
    Bytes bytes(sizeof(T) + tail.size());
    std::memcpy(bytes.data(), &value, sizeof(T));
    copy(Span{bytes}.subspan(sizeof(T)), tail);
    return bytes;
}

u64 region_size(u32 index) {
    if (index == VFIO_PCI_BAR0_REGION_INDEX)
        return PciFunction::bar_size;
    return index == VFIO_PCI_CONFIG_REGION_INDEX ? ConfigSpace::size : 0;
}

Bytes describe_region(View body) {
    vfio_region_info info{.argsz = sizeof(info), .index = unpack<vfio_region_info>(body).index};
    info.size = region_size(info.index);
    info.flags = info.size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0;
    return pack(info);
}

Bytes describe_interrupts(View body) {
    const u32 index = unpack<vfio_irq_info>(body).index;
    return pack(vfio_irq_info{sizeof(vfio_irq_info), VFIO_IRQ_INFO_EVENTFD, index,
                              index == VFIO_PCI_MSIX_IRQ_INDEX ? PciFunction::vectors : 0});
}

Bytes negotiate(View body) {
    if (unpack<Version>(body).major != 0)
        throw Failure{ENOTSUP};
    const std::string capabilities =
        std::format(R"({{"capabilities":{{"max_msg_fds":{},"max_data_xfer_size":{}}}}})",
                    VfioProtocol::max_descriptors, VfioProtocol::max_transfer) +
        '\0';
    return pack(Version{0, 0}, bytes_of(capabilities));
}

} // namespace

Bytes VfioProtocol::handle(const VfioHeader& header, View body, std::span<Descriptor> files) {
    Bytes reply;
    u32 error = 0;
    try {
        reply = dispatch(header.command, body, files);
    } catch (const Failure& failure) {
        error = failure.number;
    } catch (const ShortBuffer&) {
        error = EINVAL;
    }
    if (header.flags & VfioHeader::no_reply)
        return {};
    return pack(VfioHeader{header.id, header.command,
                           static_cast<u32>(sizeof(VfioHeader) + reply.size()),
                           VfioHeader::is_reply | (error ? VfioHeader::is_error : 0), error},
                reply);
}

Bytes VfioProtocol::dispatch(u16 command, View body, std::span<Descriptor> files) {
    switch (command) {
    case version:
        return negotiate(body);
    case dma_map:
        return map(body, files);
    case dma_unmap:
        return unmap(body);
    case get_device_info:
        return pack(DeviceInfo{sizeof(DeviceInfo), VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
                               VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS});
    case get_region_info:
        return describe_region(body);
    case get_irq_info:
        return describe_interrupts(body);
    case set_irqs:
        return set_interrupts(body, files);
    case region_read:
    case region_write:
        return access(body, command == region_write);
    case device_reset:
        function_.reset();
        return {};
    default:
        throw Failure{ENOTSUP};
    }
}

// ROMs come without a file. They stay out of the adapter's reach.
Bytes VfioProtocol::map(View body, std::span<Descriptor> files) {
    const auto region = unpack<DmaMap>(body);
    if (const int error =
            files.empty() ? 0 : bus_.map(files[0], region.file_offset, region.address, region.size))
        throw Failure{error};
    return {};
}

Bytes VfioProtocol::unmap(View body) {
    const auto region = unpack<DmaUnmap>(body);
    bus_.unmap(region.address, region.flags & VFIO_DMA_UNMAP_FLAG_ALL ? ~u64{0} : region.size);
    return pack(region);
}

Bytes VfioProtocol::set_interrupts(View body, std::span<Descriptor> files) {
    const auto request = unpack<IrqSet>(body);
    if (request.index != VFIO_PCI_MSIX_IRQ_INDEX || !(request.flags & VFIO_IRQ_SET_ACTION_TRIGGER))
        return {};
    if (u64{request.start} + request.count > PciFunction::vectors)
        throw Failure{EINVAL};
    const unsigned count = request.count ? request.count : PciFunction::vectors - request.start;
    for (unsigned i = 0; i < count; ++i)
        bus_.vector(request.start + i) = i < files.size() ? std::move(files[i]) : Descriptor{};
    return {};
}

Bytes VfioProtocol::access(View body, bool is_write) {
    const auto request = unpack<Access>(body);
    const u64 size = region_size(request.region);
    if (request.count > max_transfer || request.offset >= size ||
        request.count > size - request.offset)
        throw Failure{EINVAL};
    const bool is_config = request.region == VFIO_PCI_CONFIG_REGION_INDEX;
    if (is_write) {
        const View data = slice(body, sizeof(Access), request.count);
        is_config ? config_.write(request.offset, data) : function_.write_bar(request.offset, data);
        return pack(request);
    }
    Bytes data(request.count);
    is_config ? config_.read(request.offset, data) : function_.read_bar(request.offset, data);
    return pack(request, data);
}

} // namespace sim
