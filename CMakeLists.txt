cmake_minimum_required(VERSION 3.25)
project(thresher VERSION 0.1.0 DESCRIPTION "Reduces experimental-physics data on GPUs" LANGUAGES C CXX)

set(_cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT _cache_home)
  set(_cache_home "$ENV{HOME}/.cache")
endif()

include(CMakeDependentOption)
option(THRESHER_ENABLE_CUDA "Build the CUDA backend beside the OpenMP one" OFF)
option(THRESHER_BUILD_KOKKOS "Build Kokkos from source even where one is installed" OFF)
option(THRESHER_BUILD_PROGRAM "Build the program; OFF leaves the kernel library, which needs only Kokkos and FFTW" ON)
cmake_dependent_option(THRESHER_ENABLE_MPI "Let the program run on several ranks, if MPI is found" ON THRESHER_BUILD_PROGRAM OFF)
cmake_dependent_option(THRESHER_BUILD_PYTHON "Build the Python package, if nanobind is found" ON THRESHER_BUILD_PROGRAM OFF)
cmake_dependent_option(THRESHER_BUILD_TESTS "Build the tests" ON THRESHER_BUILD_PROGRAM OFF)
cmake_dependent_option(THRESHER_BUILD_BENCHMARKS "Build the benchmarks" ON THRESHER_BUILD_PROGRAM OFF)
set(THRESHER_CPU_ARCH native CACHE STRING "Value of -march; empty for the compiler's default")
set(THRESHER_CUDA_ARCH "" CACHE STRING "Compute capability, such as 90; empty for this machine's GPU")
set(THRESHER_CACHE_DIR "${_cache_home}/thresher" CACHE PATH "Where a Kokkos built from source is kept")
set(THRESHER_TRILINOS_ARCHIVE "" CACHE FILEPATH "Debian's Trilinos 13.2.0 archive, for machines without apt")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(GNUInstallDirs)
include(cmake/Architecture.cmake)
include(cmake/CompileTime.cmake)
find_package(Threads REQUIRED)
if(THRESHER_BUILD_PROGRAM)
  include(cmake/ProgramDependencies.cmake)
endif()
include(cmake/Fftw.cmake)
if(NOT TARGET thresher::fftw)
  message(FATAL_ERROR "FFTW 3 was not found (Debian's libfftw3-dev). Add its prefix to CMAKE_PREFIX_PATH.")
endif()
include(cmake/FindOrBuildKokkos.cmake)

# Headers lie beside their sources. Links give them one include root, as <thresher/NAME/...>.
set(THRESHER_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
configure_file(core/version.hpp.in "${THRESHER_INCLUDE_DIR}/thresher/version.hpp")
set(THRESHER_LIBRARY_FOLDERS core algorithms/clusters algorithms/events algorithms/jagged algorithms/sht algorithms/vector)
foreach(folder ${THRESHER_LIBRARY_FOLDERS} io apps/jobs apps/cli apps/profile apps/python benchmarks tests)
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${THRESHER_INCLUDE_DIR}/thresher/${name}" SYMBOLIC)
endforeach()

add_library(thresher STATIC
  core/detail/axis.cpp
  core/detail/histogram.cpp
  core/detail/pipeline.cpp
  algorithms/clusters/finder.cpp
  algorithms/clusters/detail/blank_darks.cpp
  algorithms/clusters/detail/collector.cpp
  algorithms/clusters/detail/engine.cpp
  algorithms/clusters/detail/settings.cpp
  algorithms/clusters/detail/stream.cpp
  algorithms/clusters/detail/tracker_float32.cpp
  algorithms/clusters/detail/tracker_float64.cpp
  algorithms/clusters/detail/window_lists.cpp
  algorithms/events/dilepton.cpp
  algorithms/events/detail/adl.cpp
  algorithms/events/detail/interpreter.cpp
  algorithms/jagged/exact_pairs.cpp
  algorithms/jagged/histogram.cpp
  algorithms/jagged/lists.cpp
  algorithms/jagged/detail/ordering.cpp
  algorithms/jagged/detail/tally.cpp
  algorithms/sht/grid.cpp
  algorithms/sht/detail/analyser.cpp
  algorithms/sht/detail/harmonics.cpp
  algorithms/sht/detail/legendre.cpp
  algorithms/sht/detail/ring_fft.cpp
  algorithms/vector/arithmetic.cpp
  algorithms/vector/random.cpp
  algorithms/vector/reductions.cpp)
# Neither changes a result. Without them GCC vectorises no loop with a square root or a comparison.
target_compile_options(thresher PRIVATE -fno-math-errno -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # These are bound by arithmetic, so they gain from all of AVX-512's width where a CPU has that.
  set_source_files_properties(
    algorithms/clusters/detail/tracker_float32.cpp
    algorithms/clusters/detail/tracker_float64.cpp
    algorithms/sht/detail/legendre.cpp
    PROPERTIES COMPILE_OPTIONS -mprefer-vector-width=512 SKIP_PRECOMPILE_HEADERS ON)
endif()
set_property(SOURCE algorithms/sht/detail/legendre.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
thresher_precompile(thresher Kokkos_Core.hpp)
add_library(thresher::thresher ALIAS thresher)
target_include_directories(thresher PUBLIC
  "$<BUILD_INTERFACE:${THRESHER_INCLUDE_DIR}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(thresher PUBLIC cxx_std_20)
target_link_libraries(thresher PUBLIC Kokkos::kokkos Threads::Threads PRIVATE thresher::fftw)
if(THRESHER_ENABLE_CUDA)
  target_link_libraries(thresher PRIVATE CUDA::cufft)
endif()
if(KokkosKernels_FOUND)
  target_link_libraries(thresher PRIVATE Kokkos::kokkoskernels)
  set_property(SOURCE algorithms/sht/detail/analyser.cpp APPEND PROPERTY COMPILE_DEFINITIONS THRESHER_KOKKOS_KERNELS)
endif()
if(THRESHER_ENABLE_CUDA AND Kokkos_CXX_COMPILER_ID STREQUAL NVIDIA)
  target_compile_options(thresher PUBLIC --expt-relaxed-constexpr)
endif()
include(cmake/Install.cmake)

if(THRESHER_BUILD_PROGRAM)
  add_subdirectory(io)
  add_subdirectory(apps)
endif()
if(THRESHER_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(THRESHER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
