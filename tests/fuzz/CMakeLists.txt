# A project of its own, for clang and without Kokkos: see scripts/fuzz.
cmake_minimum_required(VERSION 3.25)
project(thresher_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
include("${root}/cmake/CompileTime.cmake")
include("${root}/cmake/ProgramDependencies.cmake")
add_subdirectory("${root}/io" io)
add_subdirectory("${root}/apps/profile" profile EXCLUDE_FROM_ALL)

file(GLOB sources *.cpp "${root}/apps/jobs/analysis/language/*.cpp")
list(FILTER sources EXCLUDE REGEX _test.cpp)
add_executable(fuzz ${sources} "${root}/apps/jobs/analysis/compiled.cpp"
               "${root}/algorithms/jagged/detail/tally.cpp" "${root}/core/detail/axis.cpp")
target_link_libraries(fuzz PRIVATE
  thresher_profile fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::codecs)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
