# The headers of core and algorithms, without Kokkos. Each of those that needs no Kokkos says so, and any code may use it.
add_library(thresher_headers INTERFACE)
configure_file(version.hpp.in "${PROJECT_BINARY_DIR}/generated/thresher/version.hpp")
target_include_directories(thresher_headers INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(thresher_headers INTERFACE cxx_std_20)
target_link_libraries(thresher_headers INTERFACE Threads::Threads)
