# What the targets share. scripts/lint checks the sources without the precompiled headers.

# Makes the folder `include` beside the current CMakeLists.txt the target's public one.
function(thresher_public_headers target)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
endfunction()

# For code that needs no speed: -O1 in a build that optimises.
set(THRESHER_LIGHT_OPTIMISATION "")
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
  set(THRESHER_LIGHT_OPTIMISATION $<$<CONFIG:Release>:-O1>)
endif()

# Most of a source's time goes to the same templates as its neighbours'. So this compiles a dozen as one unit, unless
# CMAKE_UNITY_BUILD says otherwise. It also precompiles the usual standard headers, and those that follow `target`, which
# nvcc cannot do.
function(thresher_precompile target)
  get_target_property(is_one_unit ${target} UNITY_BUILD)
  if(NOT DEFINED CMAKE_UNITY_BUILD AND NOT is_one_unit)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  endif()
  if(is_one_unit OR (THRESHER_ENABLE_CUDA AND "Kokkos_Core.hpp" IN_LIST ARGN))
    return()
  endif()
  set(headers algorithm array cmath filesystem functional map memory mutex numeric optional set span variant ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
