// SPDX-License-Identifier: GPL-2.0
#include "vfio/protocol.h"

#include <bit>
#include <cstring>
#include <linux/vfio.h>
#include <nlohmann/json.hpp>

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

void expect(bool is_valid) {
    if (!is_valid)
        throw Failure{EINVAL};
}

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

Bytes region_info(View body) {
    vfio_region_info info{.argsz = sizeof(info), .index = unpack<vfio_region_info>(body).index};
    info.size = region_size(info.index);
    info.flags = info.size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0;
    return pack(info);
}

u32 interrupt_count(u32 index) {
    return index == VFIO_PCI_MSIX_IRQ_INDEX ? PciFunction::vectors : 0;
}

Bytes irq_info(View body) {
    const u32 index = unpack<vfio_irq_info>(body).index;
    return pack(
        vfio_irq_info{sizeof(vfio_irq_info), VFIO_IRQ_INFO_EVENTFD, index, interrupt_count(index)});
}

// `text` is optional, and so is every capability in it.
nlohmann::json proposed_capabilities(View text) {
    if (text.empty())
        return nlohmann::json::object();
    const auto data = nlohmann::json::parse(text.begin(), text.end() - 1, nullptr, false);
    expect(text.back() == 0 && data.is_object());
    auto capabilities = data.value("capabilities", nlohmann::json::object());
    expect(capabilities.is_object());
    return capabilities;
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
        return region_info(body);
    case get_irq_info:
        return irq_info(body);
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

// The reply may name only capabilities that the client proposed.
Bytes VfioProtocol::negotiate(View body) {
    if (unpack<Version>(body).major != 0)
        throw Failure{ENOTSUP};
    const auto proposed = proposed_capabilities(body.subspan(sizeof(Version)));
    auto agreed = nlohmann::json::object();
    const auto agree = [&](const char* name, std::size_t ours) {
        if (!proposed.contains(name))
            return ours;
        expect(proposed.at(name).is_number_unsigned());
        const std::size_t both = std::min(ours, proposed.at(name).get<std::size_t>());
        agreed[name] = both;
        return both;
    };
    agree("max_msg_fds", max_descriptors);
    transfer_limit_ = agree("max_data_xfer_size", max_transfer);
    return pack(Version{0, 0}, bytes_of(nlohmann::json{{"capabilities", agreed}}.dump() + '\0'));
}

Bytes VfioProtocol::map(View body, std::span<Descriptor> files) {
    static_assert(Dma{VFIO_DMA_MAP_FLAG_READ} == Dma::read &&
                  Dma{VFIO_DMA_MAP_FLAG_WRITE} == Dma::write);
    const auto region = unpack<DmaMap>(body);
    expect(region.flags != 0 && region.flags <= std::to_underlying(Dma::both) && files.size() <= 1);
    const Descriptor none;
    if (const int error = bus_.map(files.empty() ? none : files[0], region.file_offset,
                                   region.address, region.size, static_cast<Dma>(region.flags)))
        throw Failure{error};
    return {};
}

// The specification has no flags here, but QEMU sends the kernel's flag for all regions.
Bytes VfioProtocol::unmap(View body) {
    const auto region = unpack<DmaUnmap>(body);
    const bool all = region.flags == VFIO_DMA_UNMAP_FLAG_ALL;
    expect(all ? region.address == 0 && region.size == 0 : region.flags == 0);
    if (all)
        bus_.unmap_all();
    else if (const int error = bus_.unmap(region.address, region.size))
        throw Failure{error};
    return pack(region);
}

Bytes VfioProtocol::set_interrupts(View body, std::span<Descriptor> files) {
    const auto request = unpack<IrqSet>(body);
    const u32 data = request.flags & VFIO_IRQ_SET_DATA_TYPE_MASK,
              action = request.flags & VFIO_IRQ_SET_ACTION_TYPE_MASK,
              available = interrupt_count(request.index);
    expect(std::has_single_bit(data) && std::has_single_bit(action) &&
           request.flags == (data | action));
    expect(request.index < VFIO_PCI_NUM_IRQS && u64{request.start} + request.count <= available);
    if (action != VFIO_IRQ_SET_ACTION_TRIGGER) // GET_IRQ_INFO offers no masking
        throw Failure{ENOTSUP};
    if (request.count == 0) { // this disables them all
        expect(data == VFIO_IRQ_SET_DATA_NONE && request.start == 0);
        for (unsigned vector = 0; vector < available; ++vector)
            bus_.vector(vector) = {};
    } else if (data == VFIO_IRQ_SET_DATA_EVENTFD) {
        expect(files.empty() || files.size() == request.count);
        for (unsigned i = 0; i < request.count; ++i)
            bus_.vector(request.start + i) = files.empty() ? Descriptor{} : std::move(files[i]);
    } else {
        const View chosen =
            data == VFIO_IRQ_SET_DATA_BOOL ? slice(body, sizeof(IrqSet), request.count) : View{};
        for (unsigned i = 0; i < request.count; ++i)
            if (chosen.empty() || chosen[i])
                bus_.interrupt(request.start + i);
    }
    return {};
}

Bytes VfioProtocol::access(View body, bool is_write) {
    const auto request = unpack<Access>(body);
    const u64 size = region_size(request.region);
    expect(request.count <= transfer_limit_ && request.offset < size &&
           request.count <= size - request.offset);
    const bool is_config = request.region == VFIO_PCI_CONFIG_REGION_INDEX;
    if (is_write) {
        const View data = slice(body, sizeof(Access), request.count);
        is_config ? config_.write(request.offset, data) : function_.write_bar(request.offset, data);
        if (config_.wants_reset()) {
            function_.reset();
            config_ = ConfigSpace{function_.identity()};
        }
        return pack(request);
    }
    Bytes data(request.count);
    is_config ? config_.read(request.offset, data) : function_.read_bar(request.offset, data);
    return pack(request, data);
}

} // namespace sim
