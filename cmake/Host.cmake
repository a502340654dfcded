# Provides thresher_host: the headers of core and algorithms, and those of their sources that need no Kokkos. Code outside
# the engine may use any header that does not include Kokkos.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH _root)
set(THRESHER_HOST_SOURCES clusters/settings.cpp jagged/tally.cpp sht/grid.cpp)
list(APPEND THRESHER_HOST_SOURCES calibration/gains.cpp frames/correction.cpp frames/pixel_maps.cpp photons/flat_field.cpp)
list(APPEND THRESHER_HOST_SOURCES sht/bins.cpp sht/car.cpp sht/coordinates.cpp sht/workspace.cpp)
list(TRANSFORM THRESHER_HOST_SOURCES PREPEND "${_root}/algorithms/src/")
# The program finds its engine and its label tool by the same relative path, whether it is built or installed.
file(RELATIVE_PATH THRESHER_LIB_FROM_BIN "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
configure_file("${_root}/core/version.hpp.in" generated/thresher/version.hpp)

add_library(thresher_host STATIC ${THRESHER_HOST_SOURCES})
foreach(folder "${_root}/core/include" "${_root}/algorithms/include" "${PROJECT_BINARY_DIR}/generated")
  target_include_directories(thresher_host PUBLIC "$<BUILD_INTERFACE:${folder}>")
endforeach()
target_include_directories(thresher_host PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}> PRIVATE "${_root}/algorithms/src")
target_compile_features(thresher_host PUBLIC cxx_std_20)
target_link_libraries(thresher_host PUBLIC Threads::Threads)
