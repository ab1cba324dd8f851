# SPDX-License-Identifier: GPL-2.0
# The lab's native programs. tools/planar-lab builds them when they are stale.
cmake_minimum_required(VERSION 3.25)
project(planar-tools CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)

# The emulator runs only on the host.
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(sim)
endif()
# An installed lab has no tests.
if(EXISTS ${CMAKE_SOURCE_DIR}/testing/CMakeLists.txt)
  add_subdirectory(testing)
endif()

file(GLOB guest_sources CONFIGURE_DEPENDS guest/*.cpp)
add_executable(planar-guest ${guest_sources})
target_link_options(planar-guest PRIVATE -static -s -Wl,--gc-sections)
