# SPDX-License-Identifier: GPL-2.0
# The tests' native programs. programs.py says which sources each depends on.
find_package(GTest)
if(GTest_FOUND AND TARGET sim)
  file(GLOB tests CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/sim/tests/*.cpp)
  add_executable(planar-sim-tests EXCLUDE_FROM_ALL ${tests})
  target_compile_options(planar-sim-tests PRIVATE -O0)
  target_compile_definitions(planar-sim-tests PRIVATE
    _GLIBCXX_ASSERTIONS MLX5_IFC_PATH="${MLX5_HEADERS}/mlx5_ifc.h")
  target_link_libraries(planar-sim-tests sim GTest::gmock_main)
endif()

# A plugin of QEMU. It has no suffix, so that its file is named as its target is.
add_library(planar-count MODULE EXCLUDE_FROM_ALL count/plugin.cpp)
set_target_properties(planar-count PROPERTIES PREFIX "" SUFFIX "")

add_subdirectory(probe)
add_subdirectory(actor)
if(PLANAR_FUZZ)
  add_subdirectory(fuzz)
endif()
