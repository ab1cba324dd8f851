# SPDX-License-Identifier: GPL-2.0
# planar-probe runs in a guest, and uses the drivers as programs do.
find_package(GTest)
find_library(IBVERBS ibverbs)
if(GTest_FOUND AND IBVERBS)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(planar-probe EXCLUDE_FROM_ALL ${sources})
  target_compile_options(planar-probe PRIVATE -O0)
  target_link_libraries(planar-probe ibverbs mlx5 GTest::gtest_main)
endif()
