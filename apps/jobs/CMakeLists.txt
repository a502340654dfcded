# A source that links Kokkos is compiled by nvcc, which is slow and rejects fmt. So only these few do.
add_library(thresher_device_jobs OBJECT
  src/analysis/runner.cpp
  src/clusters/search.cpp
  src/events/stream.cpp
  src/sht/host_transforms.cpp
  src/sht/worker.cpp)
target_link_libraries(thresher_device_jobs PRIVATE thresher thresher_io thresher_engine)
target_include_directories(thresher_device_jobs PRIVATE include src ../engine/src)
thresher_precompile(thresher_device_jobs Kokkos_Core.hpp)

add_library(thresher_language OBJECT
  src/analysis/language/coder.cpp
  src/analysis/language/collections.cpp
  src/analysis/language/compiler.cpp
  src/analysis/language/definitions.cpp
  src/analysis/language/document.cpp
  src/analysis/language/expressions.cpp
  src/analysis/language/functions.cpp
  src/analysis/language/graph.cpp
  src/analysis/language/luminosity.cpp
  src/analysis/language/pairing.cpp
  src/analysis/language/planner.cpp
  src/analysis/language/skim.cpp
  src/analysis/language/stray_settings.cpp
  src/analysis/language/syntax.cpp
  src/analysis/language/text.cpp)
target_include_directories(thresher_language PRIVATE include src)
target_link_libraries(thresher_language PRIVATE thresher_io fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_options(thresher_language PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
set_target_properties(thresher_language PROPERTIES UNITY_BUILD OFF) # Each file has its own `Kind`.
thresher_precompile(thresher_language fmt/format.h)

add_library(thresher_jobs STATIC
  $<TARGET_OBJECTS:thresher_device_jobs>
  $<TARGET_OBJECTS:thresher_language>
  src/describe.cpp
  src/driver.cpp
  src/rank_spool.cpp
  src/result_file.cpp
  src/verifier.cpp
  src/analysis/adl_choice.cpp
  src/analysis/compiled.cpp
  src/analysis/inputs.cpp
  src/analysis/job.cpp
  src/analysis/tables.cpp
  src/analysis/verifier.cpp
  src/clusters/job.cpp
  src/clusters/output.cpp
  src/clusters/part.cpp
  src/clusters/pedestal_file.cpp
  src/clusters/resume.cpp
  src/clusters/setup.cpp
  src/events/inputs.cpp
  src/events/job.cpp
  src/events/survey.cpp
  src/events/verifier.cpp
  src/sht/checked_transforms.cpp
  src/sht/direct_sums.cpp
  src/sht/inputs.cpp
  src/sht/job.cpp
  src/sht/map_reader.cpp
  src/sht/output.cpp
  src/sht/verifier.cpp
  src/vector/check.cpp
  src/vector/job.cpp)
target_include_directories(thresher_jobs PUBLIC include PRIVATE src)
target_link_libraries(thresher_jobs
  PUBLIC thresher_io thresher_engine $<LINK_ONLY:thresher_kernels>
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::codecs OpenMP::OpenMP_CXX)
thresher_precompile(thresher_jobs fmt/format.h hdf5.h)
