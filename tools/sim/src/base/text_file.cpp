// SPDX-License-Identifier: GPL-2.0
#include "base/text_file.h"

#include "base/descriptor.h"
#include "base/rules.h"

#include <cstring>
#include <fcntl.h>
#include <iconv.h>
#include <optional>
#include <sys/stat.h>

namespace sim {
namespace {

std::optional<std::string> to_utf8(std::string& raw, const char* encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    std::string text;
    char* in = raw.data();
    std::size_t in_left = raw.size();
    bool valid = true;
    while (valid && in_left > 0) {
        std::array<char, 1 << 16> chunk;
        char* out = chunk.data();
        std::size_t out_left = chunk.size();
        valid =
            iconv(converter, &in, &in_left, &out, &out_left) != std::size_t(-1) || errno == E2BIG;
        text.append(chunk.data(), out);
    }
    iconv_close(converter);
    return valid ? std::optional{std::move(text)} : std::nullopt;
}

const char* likely_encoding(std::string_view raw) {
    if (raw.starts_with("\xff\xfe") || (raw.size() > 1 && raw[0] != 0 && raw[1] == 0))
        return "UTF-16LE";
    if (raw.starts_with("\xfe\xff") || (raw.size() > 1 && raw[0] == 0 && raw[1] != 0))
        return "UTF-16BE";
    return "UTF-8";
}

std::string decode(std::string raw) {
    for (const char* encoding : {likely_encoding(raw), "WINDOWS-1252", "ISO-8859-1"})
        if (auto text = to_utf8(raw, encoding))
            return std::move(*text);
    return raw;
}

} // namespace

std::string normalise_text(std::string raw) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    constexpr std::string_view no_break_space = "\xc2\xa0";
    constexpr char dos_end_of_file = '\x1a';
    const std::string decoded = decode(std::move(raw));
    std::string text;
    text.reserve(decoded.size());
    for (std::string_view rest = decoded; !rest.empty();) {
        std::size_t used = 1;
        if (rest.starts_with(byte_order_mark)) {
            used = byte_order_mark.size();
        } else if (rest.starts_with(no_break_space)) {
            used = no_break_space.size();
            text += ' ';
        } else if (rest[0] == '\r') {
            used = rest.starts_with("\r\r\n") ? 3 : 1 + rest.starts_with("\r\n");
            text += '\n';
        } else if (rest[0] != dos_end_of_file) {
            text += rest[0];
        }
        rest.remove_prefix(used);
    }
    return text;
}

std::string read_text_file(const std::string& path, std::size_t max_mebibytes) {
    const auto failure = [&] { return BadInput{path + ": " + std::strerror(errno)}; };
    const auto check_size = [&](std::size_t size) {
        if (size > max_mebibytes << 20)
            throw BadInput{std::format("{}: larger than the limit of {} MiB", path, max_mebibytes)};
    };
    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) < 0)
        throw failure();
    check_size(status.st_size);
    std::string raw;
    for (std::array<char, 1 << 16> chunk;;) {
        const ssize_t size = ::read(file.get(), chunk.data(), chunk.size());
        if (size < 0)
            throw failure();
        if (size == 0)
            return normalise_text(std::move(raw));
        raw.append(chunk.data(), size);
        check_size(raw.size());
    }
}

} // namespace sim
