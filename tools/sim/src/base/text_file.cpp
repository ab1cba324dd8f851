// SPDX-License-Identifier: GPL-2.0
#include "base/text_file.h"

#include "base/descriptor.h"
#include "base/rules.h"

#include <cstring>
#include <fcntl.h>
#include <iconv.h>
#include <locale>
#include <sys/stat.h>

namespace sim {
namespace {

bool is_utf8(std::string_view raw) {
    const auto& utf8 =
        std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    const auto* start = reinterpret_cast<const char8_t*>(raw.data());
    std::mbstate_t state{};
    return utf8.length(state, start, start + raw.size(), raw.size()) == std::ssize(raw);
}

// iconv must be told the encoding, and the libraries that guess one take short Windows-1252 files
// for other code pages. Our files start with a mark or with ASCII, which settles it.
const char* encoding_of(std::string_view raw) {
    if (raw.starts_with("\xff\xfe") || (raw.size() > 1 && raw[0] != 0 && raw[1] == 0))
        return "UTF-16LE";
    if (raw.starts_with("\xfe\xff") || (raw.size() > 1 && raw[0] == 0 && raw[1] != 0))
        return "UTF-16BE";
    return is_utf8(raw) ? "UTF-8" : "WINDOWS-1252";
}

std::string decode(std::string raw, const std::string& name) {
    const std::string encoding = encoding_of(raw);
    if (encoding == "UTF-8")
        return raw;
    if (encoding == "WINDOWS-1252") // iconv refuses its five unassigned bytes, which Windows keeps
        std::ranges::replace_if(
            raw, [](char byte) { return std::string_view{"\x81\x8d\x8f\x90\x9d"}.contains(byte); },
            '?');
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    checked(reinterpret_cast<std::intptr_t>(converter), name + ": converting from " + encoding);
    std::string text(3 * raw.size(), '\0');
    char *in = raw.data(), *out = text.data();
    std::size_t in_left = raw.size(), out_left = text.size();
    const int error =
        iconv(converter, &in, &in_left, &out, &out_left) == std::size_t(-1) ? errno : 0;
    iconv_close(converter);
    text.resize(text.size() - out_left);
    if (error == 0)
        return text;
    throw BadInput{std::format(
        "{}:{}: {}", name, 1 + std::ranges::count(text, '\n'),
        error == EINVAL ? "the file ends inside a UTF-16 character; is it cut off?"
                        : "the file starts as UTF-16, but this line is not valid UTF-16")};
}

} // namespace

std::string normalise_text(std::string raw, const std::string& name) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    constexpr std::string_view no_break_space = "\xc2\xa0";
    constexpr char dos_end_of_file = '\x1a';
    const std::string decoded = decode(std::move(raw), name);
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

std::string read_file(const std::string& path, std::size_t max_mebibytes) {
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
            return raw;
        raw.append(chunk.data(), size);
        check_size(raw.size());
    }
}

} // namespace sim
