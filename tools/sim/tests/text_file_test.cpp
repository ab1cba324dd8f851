// SPDX-License-Identifier: GPL-2.0
#include "support.h"

namespace sim::test {
namespace {

std::string read(const std::string& raw) { return normalise_text(raw, "f"); }

std::string fault(const std::string& raw) {
    return complaint([&] { read(raw); });
}

std::string as_bytes(const std::u16string& text, bool is_big_endian = false) {
    std::string bytes;
    for (const char16_t unit : text)
        for (const bool is_high : {is_big_endian, !is_big_endian})
            bytes += static_cast<char>(is_high ? unit >> 8 : unit);
    return bytes;
}

} // namespace

TEST(TextFile, Utf16ReadsInBothOrdersWithOrWithoutItsMark) {
    const std::u16string text = u"a \u00e9\r\n\u4e2d\U0001f600";
    for (const bool is_big_endian : {false, true})
        for (const std::u16string& saved : {text, u"\ufeff" + text})
            EXPECT_EQ(read(as_bytes(saved, is_big_endian)), "a \u00e9\n\u4e2d\U0001f600");
}

TEST(TextFile, EightBitTextIsUtf8OrElseWindows1252) {
    EXPECT_EQ(read(""), "");
    EXPECT_EQ(read("\ufeffa \u00f1\U0001f600"), "a \u00f1\U0001f600");
    EXPECT_EQ(read("\x93\xf1\x94\xa0\x80"), "\u201c\u00f1\u201d \u20ac");
    EXPECT_EQ(read("caf\xe9"), "caf\u00e9");
    EXPECT_EQ(read("# Z\x81rich"), "# Z?rich"); // from a DOS console
}

TEST(TextFile, DamagedUtf16IsNamedWithItsLine) {
    const std::string whole = as_bytes(u"\ufeffa\n\U0001f600");
    for (const std::size_t lost : {1, 2, 3})
        EXPECT_EQ(fault(whole.substr(0, whole.size() - lost)),
                  "f:2: the file ends inside a UTF-16 character; is it cut off?");
    EXPECT_EQ(fault(as_bytes({u'a', u'\n', u'\n', 0xdc00, u'b'})),
              "f:3: the file starts as UTF-16, but this line is not valid UTF-16");
}

} // namespace sim::test
