# A source that links Kokkos is compiled by nvcc, which is slow and rejects fmt. So only these few do.
file(GLOB_RECURSE _device CONFIGURE_DEPENDS src/analysis/runner.cpp src/clusters/search.cpp src/events/stream.cpp src/sht/host_transforms.cpp src/sht/worker.cpp)
add_library(thresher_device_jobs OBJECT ${_device} ../../cmake/empty.cpp)
target_link_libraries(thresher_device_jobs PRIVATE thresher thresher_io thresher_engine)
target_include_directories(thresher_device_jobs PRIVATE include src ../engine/src)
thresher_precompile(thresher_device_jobs Kokkos_Core.hpp)

file(GLOB_RECURSE _language CONFIGURE_DEPENDS src/analysis/language/*.cpp)
add_library(thresher_language OBJECT ${_language})
target_include_directories(thresher_language PRIVATE include src)
target_link_libraries(thresher_language PRIVATE thresher_io fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_options(thresher_language PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
set_target_properties(thresher_language PROPERTIES UNITY_BUILD OFF) # Each file has its own `Kind`.
thresher_precompile(thresher_language fmt/format.h)

file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM _sources ${_device} ${_language})
list(APPEND _sources $<TARGET_OBJECTS:thresher_device_jobs> $<TARGET_OBJECTS:thresher_language>)
add_library(thresher_jobs STATIC ${_sources})
target_include_directories(thresher_jobs PUBLIC include PRIVATE src)
target_link_libraries(thresher_jobs
  PUBLIC thresher_io thresher_engine $<LINK_ONLY:thresher_kernels>
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::codecs OpenMP::OpenMP_CXX)
thresher_precompile(thresher_jobs fmt/format.h hdf5.h)
