# What the program, the tests and the benchmarks need beyond Kokkos. All that is missing is named at once.

set(_missing "")
macro(_thresher_need found description)
  if(NOT ${found})
    string(APPEND _missing "  ${description}\n")
  endif()
endmacro()

find_package(HDF5 1.10.3 QUIET COMPONENTS C)
_thresher_need(HDF5_FOUND "HDF5 1.10.3 or newer (libhdf5-dev)")
find_package(fmt 9 QUIET)
_thresher_need(fmt_FOUND "fmt 9 or newer (libfmt-dev)")
find_package(nlohmann_json 3.9 QUIET)
_thresher_need(nlohmann_json_FOUND "nlohmann-json 3.9 or newer (nlohmann-json3-dev)")
find_package(tomlplusplus 3.2 QUIET)
_thresher_need(tomlplusplus_FOUND "toml++ 3.2 or newer (libtomlplusplus-dev)")
find_package(CLI11 2 QUIET)
_thresher_need(CLI11_FOUND "CLI11 2 (libcli11-dev)")
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(codecs QUIET IMPORTED_TARGET liblz4 liblzf libdeflate)
  pkg_check_modules(cfitsio QUIET IMPORTED_TARGET cfitsio)
endif()
_thresher_need(codecs_FOUND "LZ4, LibLZF and libdeflate, through pkg-config (liblz4-dev, liblzf-dev, libdeflate-dev, pkgconf)")
_thresher_need(cfitsio_FOUND "CFITSIO, through pkg-config (libcfitsio-dev)")

if(THRESHER_ENABLE_MPI)
  find_package(MPI 3 QUIET COMPONENTS C)
  if(NOT MPI_C_FOUND)
    message(STATUS "No MPI was found (libopenmpi-dev): the program runs as one process")
  endif()
endif()

if(THRESHER_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  _thresher_need("TARGET;GTest::gmock" "GoogleTest with GoogleMock (libgmock-dev), or -DTHRESHER_BUILD_TESTS=OFF")
endif()
if(THRESHER_BUILD_BENCHMARKS)
  find_package(benchmark QUIET)
  _thresher_need(benchmark_FOUND "Google Benchmark (libbenchmark-dev), or -DTHRESHER_BUILD_BENCHMARKS=OFF")
endif()

if(_missing)
  message(FATAL_ERROR
    "These were not found (Debian's package in brackets):\n${_missing}"
    "On Debian, `make deps` installs them. Without root, load their modules or add their prefixes to "
    "CMAKE_PREFIX_PATH (see docs/building.md). -DTHRESHER_BUILD_PROGRAM=OFF builds the kernel library without them.")
endif()
