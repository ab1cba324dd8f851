/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/bytes.h"
#include "base/descriptor.h"

#include <fcntl.h>

namespace sim {

// Unbuffered, so that evidence is whole however the run ends.
class OutputFile {
public:
    explicit OutputFile(const std::string& path)
        : path_{path},
          file_{checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                        path)} {}

    void append(View bytes) {
        while (!bytes.empty())
            bytes = bytes.subspan(checked(::write(file_.get(), bytes.data(), bytes.size()), path_));
    }

private:
    std::string path_;
    Descriptor file_;
};

} // namespace sim
