/* SPDX-License-Identifier: GPL-2.0 */
// What the actor can do. A step that fails throws, with the kernel's error number if there is one.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <system_error>
#include <unistd.h>
#include <utility>
#include <vector>

namespace actor {

using Words = std::vector<std::string>;
using Steps = std::map<std::string, std::function<void(const Words&)>>;

Steps device_steps();
Steps mad_steps();
Steps memory_steps();
Steps object_steps();
Steps user_steps();

template <typename T> T checked(T result, const std::string& what) {
    if (result < 0)
        throw std::system_error{errno, std::generic_category(), what};
    return result;
}

class Descriptor {
public:
    Descriptor(int number, const std::string& what) : number_{checked(number, what)} {}
    Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
    ~Descriptor() { ::close(number_); }
    operator int() const { return number_; }

private:
    int number_;
};

std::string read_word(const std::string& path);
void write_file(const std::string& path, const std::string& text);
Words matching(const std::string& pattern);

} // namespace actor
