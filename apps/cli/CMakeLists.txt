add_executable(thresher_program
  analysis_summary.cpp
  clusters.cpp
  command.cpp
  events.cpp
  info.cpp
  main.cpp
  profile.cpp
  sht.cpp
  simulate.cpp
  terminal.cpp
  vector.cpp
  world.cpp)
set_target_properties(thresher_program PROPERTIES OUTPUT_NAME thresher INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(thresher_program PRIVATE thresher_options thresher_profile thresher_simulate fmt::fmt)
target_compile_options(thresher_program PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
thresher_precompile(thresher_program fmt/format.h CLI/CLI.hpp)
if(MPI_C_FOUND)
  target_sources(thresher_program PRIVATE mpi_world.cpp)
  target_compile_definitions(thresher_program PRIVATE THRESHER_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(thresher_program PRIVATE MPI::MPI_C)
endif()
install(TARGETS thresher_program)
