# The interface, which needs no Kokkos.
add_library(thresher_engine STATIC src/runtime.cpp)
target_include_directories(thresher_engine PUBLIC include)
target_link_libraries(thresher_engine PUBLIC thresher_headers PRIVATE OpenMP::OpenMP_CXX)

# What stands behind it. With CUDA, nvcc compiles these, which is slow and rejects fmt.
file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER _sources EXCLUDE REGEX /runtime.cpp$)
add_library(thresher_kernels STATIC ${_sources})
target_include_directories(thresher_kernels PRIVATE include)
target_link_libraries(thresher_kernels PRIVATE thresher)
thresher_precompile(thresher_kernels Kokkos_Core.hpp)
target_link_libraries(thresher_engine INTERFACE $<LINK_ONLY:thresher_kernels>)
