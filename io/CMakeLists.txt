file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
add_library(thresher_io STATIC ${_sources})
thresher_public_headers(thresher_io)
target_include_directories(thresher_io PRIVATE src)
target_include_directories(thresher_io SYSTEM PRIVATE "${THRESHER_CPPZMQ_DIR}")
target_link_libraries(thresher_io
  PUBLIC thresher_host HDF5::HDF5
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::codecs PkgConfig::cfitsio PkgConfig::zeromq)
thresher_precompile(thresher_io fmt/format.h hdf5.h)
