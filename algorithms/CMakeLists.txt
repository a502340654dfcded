# The kernel library, which holds the sources of core too.
file(GLOB_RECURSE _sources CONFIGURE_DEPENDS ../core/src/*.cpp src/*.cpp)
list(REMOVE_ITEM _sources ${THRESHER_HOST_SOURCES} "${CMAKE_CURRENT_SOURCE_DIR}/src/sht/host_fft.cpp")
add_library(thresher STATIC ${_sources})
# Neither changes a result. Without them GCC vectorises no loop with a square root or a comparison.
target_compile_options(thresher PRIVATE -fno-math-errno -fno-trapping-math)
if(THRESHER_ENGINE_ALONE AND THRESHER_ENABLE_CUDA)
  target_compile_definitions(thresher PUBLIC THRESHER_GPU_ONLY)
else()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # These are bound by arithmetic, so they gain from all of AVX-512's width where a CPU has that.
    set_source_files_properties(
      src/clusters/tracker_float32.cpp
      src/clusters/tracker_float64.cpp
      src/sht/legendre.cpp
      PROPERTIES COMPILE_OPTIONS -mprefer-vector-width=512 SKIP_PRECOMPILE_HEADERS ON)
  endif()
  # Its loops have a vectorised part and a rest, which must round alike.
  set_source_files_properties(src/events/interpreter.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
  set_property(SOURCE src/sht/legendre.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

  # As a target that does not link Kokkos, this stays away from nvcc.
  add_library(thresher_host_fft OBJECT src/sht/host_fft.cpp)
  target_include_directories(thresher_host_fft PRIVATE src)
  target_include_directories(thresher_host_fft SYSTEM PRIVATE "${THRESHER_DUCC_DIR}/src")
  target_compile_options(thresher_host_fft PRIVATE -ffp-contract=fast)
  target_sources(thresher PRIVATE $<TARGET_OBJECTS:thresher_host_fft>)
endif()
thresher_precompile(thresher Kokkos_Core.hpp)
add_library(thresher::thresher ALIAS thresher)
target_include_directories(thresher PRIVATE src)
target_link_libraries(thresher PUBLIC thresher_host Kokkos::kokkos)
if(THRESHER_ENABLE_CUDA)
  target_link_libraries(thresher PRIVATE CUDA::cufft)
endif()
if(KokkosKernels_FOUND)
  target_link_libraries(thresher PRIVATE Kokkos::kokkoskernels)
  set_property(SOURCE src/sht/analyser.cpp APPEND PROPERTY COMPILE_DEFINITIONS THRESHER_KOKKOS_KERNELS)
endif()
if(THRESHER_ENABLE_CUDA AND Kokkos_CXX_COMPILER_ID STREQUAL NVIDIA)
  target_compile_options(thresher PUBLIC --expt-relaxed-constexpr)
endif()
