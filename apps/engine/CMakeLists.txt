# The interface, which needs no Kokkos.
add_library(thresher_engine STATIC src/runtime.cpp)
target_include_directories(thresher_engine PUBLIC include)
target_link_libraries(thresher_engine PUBLIC thresher_headers PRIVATE OpenMP::OpenMP_CXX)

# What stands behind it. With CUDA, nvcc compiles these, which is slow and rejects fmt.
add_library(thresher_kernels STATIC
  src/engine.cpp
  src/transfers.cpp

  # events

  # frames

  # skies

  src/vector_run.cpp
  src/vectors.cpp)
target_include_directories(thresher_kernels PRIVATE include)
target_link_libraries(thresher_kernels PRIVATE thresher)
thresher_precompile(thresher_kernels Kokkos_Core.hpp)
target_link_libraries(thresher_engine INTERFACE $<LINK_ONLY:thresher_kernels>)
