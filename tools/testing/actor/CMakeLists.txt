# SPDX-License-Identifier: GPL-2.0
# planar-actor runs in a guest, and does the steps of `make soak` without starting a process for each.
find_package(GTest)
find_library(IBVERBS ibverbs)
find_path(NETLINK_HEADERS netlink/msg.h PATH_SUFFIXES libnl3)
if(GTest_FOUND AND IBVERBS AND NETLINK_HEADERS)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(planar-actor EXCLUDE_FROM_ALL ${sources} ../probe/endpoint.cpp)
  target_compile_options(planar-actor PRIVATE -O0)
  target_include_directories(planar-actor PRIVATE ../probe)
  target_include_directories(planar-actor SYSTEM PRIVATE ${NETLINK_HEADERS})
  target_link_options(planar-actor PRIVATE -Wl,--export-dynamic-symbol=ioctl)
  target_link_libraries(planar-actor ibverbs mlx5 nl-3 GTest::gtest)
endif()
