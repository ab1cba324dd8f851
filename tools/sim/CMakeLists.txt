# SPDX-License-Identifier: GPL-2.0
set(MLX5_HEADERS "" CACHE PATH "A kernel's include/linux/mlx5")
add_compile_definitions(_GLIBCXX_ASSERTIONS)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

set(generated ${CMAKE_BINARY_DIR}/generated)
set(convert ${CMAKE_SOURCE_DIR}/../scripts/mlx5-ifc.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${convert} ${MLX5_HEADERS}/mlx5_ifc.h)
execute_process(COMMAND sh ${convert} ${MLX5_HEADERS} OUTPUT_VARIABLE ifc COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${generated}/mlx5_ifc.h CONTENT "@ifc@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
add_library(sim STATIC ${sources})
target_include_directories(sim PUBLIC src)
target_include_directories(sim SYSTEM PUBLIC ${generated})
target_link_libraries(sim PUBLIC nlohmann_json::nlohmann_json PRIVATE tomlplusplus::tomlplusplus)

add_executable(planar-sim src/main.cpp)
target_link_libraries(planar-sim sim CLI11::CLI11)
set_source_files_properties(src/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
