# A source that links Kokkos is compiled by nvcc, which is slow and rejects fmt. So only these few do.
file(GLOB_RECURSE _device CONFIGURE_DEPENDS src/clusters/search.cpp src/sht/host_transforms.cpp src/sht/worker.cpp)
add_library(thresher_device_jobs OBJECT ${_device} ../../cmake/empty.cpp)
target_link_libraries(thresher_device_jobs PRIVATE thresher thresher_io thresher_engine)
target_include_directories(thresher_device_jobs PRIVATE include src ../engine/src)
thresher_precompile(thresher_device_jobs Kokkos_Core.hpp)

file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM _sources ${_device})
list(APPEND _sources $<TARGET_OBJECTS:thresher_device_jobs>)
add_library(thresher_jobs STATIC ${_sources})
target_include_directories(thresher_jobs PUBLIC include PRIVATE src)
target_link_libraries(thresher_jobs
  PUBLIC thresher_analysis thresher_io thresher_engine $<LINK_ONLY:thresher_kernels>
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::codecs OpenMP::OpenMP_CXX)
thresher_precompile(thresher_jobs fmt/format.h hdf5.h)
