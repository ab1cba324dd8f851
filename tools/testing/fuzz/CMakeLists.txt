# SPDX-License-Identifier: GPL-2.0
# libFuzzer targets. `make fuzz` builds them with clang and the sanitizers, and runs them.
find_package(GTest REQUIRED)
set(project ${CMAKE_SOURCE_DIR}/..)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} ${source})
  target_include_directories(fuzz-${name} PRIVATE ../../sim/tests ${project}/include ${project}/core)
  target_compile_definitions(fuzz-${name} PRIVATE MLX5_IFC_PATH="${MLX5_HEADERS}/mlx5_ifc.h")
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz-${name} sim GTest::gmock)
endforeach()

target_sources(fuzz-adapter PRIVATE ../../sim/tests/rig.cpp)
target_sources(fuzz-pma PRIVATE ${project}/core/performance_agent.cpp)
