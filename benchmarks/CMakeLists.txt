add_library(thresher_steps OBJECT analysis.cpp calls.cpp clusters.cpp core.cpp events.cpp frame_files.cpp sht.cpp vector.cpp)
target_sources(thresher_steps PRIVATE photons.cpp)
target_include_directories(thresher_steps PRIVATE ../algorithms/src ../apps/jobs/src)
target_link_libraries(thresher_steps PRIVATE thresher thresher_simulate)
thresher_precompile(thresher_steps Kokkos_Core.hpp)

add_executable(thresher_benchmarks main.cpp root_files.cpp $<TARGET_OBJECTS:thresher_steps>)
target_include_directories(thresher_benchmarks PRIVATE ../io/src)
target_link_libraries(thresher_benchmarks PRIVATE thresher_simulate thresher_engine thresher_kernels benchmark::benchmark CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "${THRESHER_LIGHT_OPTIMISATION}")

if(TARGET Kokkos::kokkoskernels)
  target_sources(thresher_steps PRIVATE kokkos_kernels.cpp)
  target_link_libraries(thresher_steps PRIVATE Kokkos::kokkoskernels)
  target_link_libraries(thresher_benchmarks PRIVATE $<LINK_ONLY:Kokkos::kokkoskernels>)
  target_compile_definitions(thresher_benchmarks PRIVATE THRESHER_KOKKOS_KERNELS_STEPS)
endif()
if(THRESHER_ENABLE_CUDA)
  target_sources(thresher_steps PRIVATE vendor.cpp)
  target_link_libraries(thresher_benchmarks PRIVATE $<LINK_ONLY:CUDA::cublas>)
  target_compile_definitions(thresher_benchmarks PRIVATE THRESHER_VENDOR_STEPS)
endif()

add_custom_target(thresher_stamp ALL
  "${CMAKE_COMMAND}" "-Dsource=${PROJECT_SOURCE_DIR}" "-Dstamp=${PROJECT_BINARY_DIR}/stamp.json"
  "-Dcpu_arch=${THRESHER_CPU_ARCH}" "-Dconfig=$<CONFIG>" -P "${CMAKE_CURRENT_SOURCE_DIR}/stamp.cmake")
add_dependencies(thresher_stamp thresher_benchmarks thresher_program)
