file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
add_library(thresher_jobs STATIC ${_sources})
thresher_public_headers(thresher_jobs)
target_include_directories(thresher_jobs PRIVATE src)
target_link_libraries(thresher_jobs
  PUBLIC thresher_analysis thresher_io thresher_engine
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::codecs OpenMP::OpenMP_CXX)
thresher_precompile(thresher_jobs fmt/format.h hdf5.h)
