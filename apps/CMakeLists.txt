# A source that links Kokkos is compiled by nvcc, which is slow and rejects fmt. So only these few do.
add_library(thresher_device_jobs OBJECT
  jobs/runtime.cpp
  jobs/analysis/runner.cpp
  jobs/clusters/search.cpp
  jobs/events/stream.cpp
  jobs/sht/host_transforms.cpp
  jobs/sht/worker.cpp
  jobs/vector/job.cpp)
target_link_libraries(thresher_device_jobs PRIVATE thresher thresher_io)
thresher_precompile(thresher_device_jobs Kokkos_Core.hpp)

add_library(thresher_language OBJECT
  jobs/analysis/language/coder.cpp
  jobs/analysis/language/collections.cpp
  jobs/analysis/language/compiler.cpp
  jobs/analysis/language/definitions.cpp
  jobs/analysis/language/document.cpp
  jobs/analysis/language/expressions.cpp
  jobs/analysis/language/functions.cpp
  jobs/analysis/language/graph.cpp
  jobs/analysis/language/luminosity.cpp
  jobs/analysis/language/pairing.cpp
  jobs/analysis/language/planner.cpp
  jobs/analysis/language/skim.cpp
  jobs/analysis/language/stray_settings.cpp
  jobs/analysis/language/syntax.cpp
  jobs/analysis/language/text.cpp)
target_link_libraries(thresher_language PRIVATE thresher_io fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_options(thresher_language PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
set_target_properties(thresher_language PROPERTIES UNITY_BUILD OFF) # Each file has its own `Kind`.
thresher_precompile(thresher_language fmt/format.h)

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(thresher_jobs STATIC
  $<TARGET_OBJECTS:thresher_device_jobs>
  $<TARGET_OBJECTS:thresher_language>
  jobs/describe.cpp
  jobs/result_file.cpp
  jobs/analysis/adl_choice.cpp
  jobs/analysis/compiled.cpp
  jobs/analysis/inputs.cpp
  jobs/analysis/job.cpp
  jobs/analysis/tables.cpp
  jobs/analysis/verifier.cpp
  jobs/clusters/job.cpp
  jobs/clusters/output.cpp
  jobs/clusters/part.cpp
  jobs/clusters/pedestal_file.cpp
  jobs/clusters/resume.cpp
  jobs/clusters/setup.cpp
  jobs/clusters/simulate.cpp
  jobs/events/generator.cpp
  jobs/events/inputs.cpp
  jobs/events/job.cpp
  jobs/events/simulate.cpp
  jobs/events/survey.cpp
  jobs/events/verifier.cpp
  jobs/sht/checked_transforms.cpp
  jobs/sht/direct_sums.cpp
  jobs/sht/inputs.cpp
  jobs/sht/job.cpp
  jobs/sht/map_reader.cpp
  jobs/sht/output.cpp
  jobs/sht/verifier.cpp
  jobs/vector/check.cpp)
target_link_libraries(thresher_jobs
  PUBLIC thresher_io $<LINK_ONLY:thresher>
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus OpenMP::OpenMP_CXX)
thresher_precompile(thresher_jobs fmt/format.h hdf5.h)

add_subdirectory(profile)

add_executable(thresher_program
  cli/analysis_summary.cpp
  cli/clusters.cpp
  cli/command.cpp
  cli/events.cpp
  cli/info.cpp
  cli/main.cpp
  cli/profile.cpp
  cli/sht.cpp
  cli/simulate.cpp
  cli/terminal.cpp
  cli/vector.cpp
  cli/world.cpp)
set_target_properties(thresher_program PROPERTIES OUTPUT_NAME thresher INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(thresher_program PRIVATE thresher_jobs thresher_profile CLI11::CLI11 fmt::fmt)
target_compile_options(thresher_program PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
thresher_precompile(thresher_program fmt/format.h CLI/CLI.hpp)
if(MPI_C_FOUND)
  target_sources(thresher_program PRIVATE cli/mpi_world.cpp)
  target_compile_definitions(thresher_program PRIVATE THRESHER_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(thresher_program PRIVATE MPI::MPI_C)
endif()
install(TARGETS thresher_program)

if(nanobind_FOUND)
  add_subdirectory(python)
endif()
