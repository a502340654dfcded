# Builds each engine that THRESHER_ENGINES names, as this project once more with a Kokkos of its own. That is because a
# Kokkos is made for one GPU, and cannot start without it. Provides thresher_module and THRESHER_ENGINE_LINES.

include(ExternalProject)

string(REGEX MATCHALL "[^ ,;]+" _engines "${THRESHER_ENGINES}")
list(REMOVE_DUPLICATES _engines)
list(SORT _engines COMPARE NATURAL ORDER DESCENDING) # This puts the best first.
if(NOT ";${_engines}" MATCHES ";(x86-64|native)")
  message(FATAL_ERROR "THRESHER_ENGINES is `${THRESHER_ENGINES}`, but needs one for the CPU, such as x86-64-v3.")
endif()

set(_shared "-DTHRESHER_ENGINE_ALONE:PATH=${THRESHER_ENGINE_DIR}" -DTHRESHER_BUILD_PROGRAM:BOOL=OFF)
foreach(name CMAKE_BUILD_TYPE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_RELEASE
             CMAKE_MODULE_LINKER_FLAGS CMAKE_MAKE_PROGRAM THRESHER_CACHE_DIR THRESHER_BUILD_KOKKOS)
  list(APPEND _shared "-D${name}:STRING=${${name}}")
endforeach()

add_custom_target(thresher_module ALL)
foreach(engine ${_engines})
  if(engine MATCHES "^sm_([0-9]+)$")
    set(_level "${THRESHER_CPU_ARCH}")
    if(NOT _level)
      set(_level default)
    endif()
    list(APPEND THRESHER_ENGINE_LINES "cuda ${_level} ${CMAKE_MATCH_1} cuda-${engine}.so")
    # nvcc spends most of its time on Kokkos's headers, so it gets all sources at once.
    set(_own -DTHRESHER_ENABLE_CUDA=ON -DTHRESHER_CUDA_ARCH=${CMAKE_MATCH_1} "-DTHRESHER_CPU_ARCH=${THRESHER_CPU_ARCH}"
             -DTHRESHER_BUILD_KOKKOS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
             -DCMAKE_CXX_COMPILER_LAUNCHER=)
  elseif(engine MATCHES "^(x86-64(-v[234])?|native)$")
    list(APPEND THRESHER_ENGINE_LINES "openmp ${engine} 0 openmp-${engine}.so")
    set(_own -DTHRESHER_CPU_ARCH=${engine} "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
  else()
    message(FATAL_ERROR "THRESHER_ENGINES has `${engine}`. Name levels of x86-64, such as x86-64-v3, or `native`, and "
                        "GPUs such as sm_90.")
  endif()
  ExternalProject_Add(${engine} SOURCE_DIR "${PROJECT_SOURCE_DIR}" PREFIX engines BINARY_DIR engines/${engine}
    CMAKE_CACHE_ARGS ${_shared} CMAKE_ARGS ${_own} INSTALL_COMMAND "" BUILD_ALWAYS ON
    USES_TERMINAL_CONFIGURE ON USES_TERMINAL_BUILD ON) # So only one runs at a time.
  add_dependencies(thresher_module ${engine})
endforeach()
