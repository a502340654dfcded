target_include_directories(thresher_headers INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")

# The kernel library, which holds the sources of core too.
add_library(thresher STATIC
  ../core/src/axis.cpp
  ../core/src/histogram.cpp
  ../core/src/pipeline.cpp
  src/clusters/finder.cpp
  src/clusters/blank_darks.cpp
  src/clusters/collector.cpp
  src/clusters/engine.cpp
  src/clusters/settings.cpp
  src/clusters/stream.cpp
  src/clusters/tracker_float32.cpp
  src/clusters/tracker_float64.cpp
  src/clusters/window_lists.cpp
  src/events/dilepton.cpp
  src/events/adl.cpp
  src/events/interpreter.cpp
  src/jagged/exact_pairs.cpp
  src/jagged/histogram.cpp
  src/jagged/lists.cpp
  src/jagged/ordering.cpp
  src/jagged/tally.cpp
  src/sht/grid.cpp
  src/sht/analyser.cpp
  src/sht/harmonics.cpp
  src/sht/legendre.cpp
  src/sht/ring_fft.cpp
  src/vector/arithmetic.cpp
  src/vector/random.cpp
  src/vector/reductions.cpp)
# Neither changes a result. Without them GCC vectorises no loop with a square root or a comparison.
target_compile_options(thresher PRIVATE -fno-math-errno -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # These are bound by arithmetic, so they gain from all of AVX-512's width where a CPU has that.
  set_source_files_properties(
    src/clusters/tracker_float32.cpp
    src/clusters/tracker_float64.cpp
    src/sht/legendre.cpp
    PROPERTIES COMPILE_OPTIONS -mprefer-vector-width=512 SKIP_PRECOMPILE_HEADERS ON)
endif()
set_property(SOURCE src/sht/legendre.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
thresher_precompile(thresher Kokkos_Core.hpp)
add_library(thresher::thresher ALIAS thresher)
target_include_directories(thresher PRIVATE src)
target_link_libraries(thresher PUBLIC thresher_headers Kokkos::kokkos PRIVATE thresher::fftw)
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
