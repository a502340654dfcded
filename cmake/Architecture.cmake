# Which CPU and GPU the code is compiled for, and the flags that every target shares.

include(CheckCXXCompilerFlag)

# Sets `result` to a compute capability such as 90: the one named, or else that of the first GPU in sight.
function(thresher_cuda_architecture result)
  set(arch "${THRESHER_CUDA_ARCH}")
  if(NOT arch)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capabilities ERROR_QUIET)
    if(NOT capabilities MATCHES "^([0-9]+)\\.([0-9])")
      message(FATAL_ERROR "No GPU is in sight, so name the one to build for: for example "
                          "-DTHRESHER_CUDA_ARCH=90 (H100, H200) or 80 (A100). Or use the openmp preset.")
    endif()
    set(arch ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  if(NOT arch MATCHES "^(sm_)?([0-9][0-9]+)$")
    message(FATAL_ERROR "THRESHER_CUDA_ARCH is `${arch}`; give one compute capability, such as 90.")
  endif()
  set(${result} ${CMAKE_MATCH_2} PARENT_SCOPE)
endfunction()

add_compile_options(-Wall -Wextra)
if(THRESHER_CPU_ARCH)
  string(MAKE_C_IDENTIFIER "THRESHER_HAS_MARCH_${THRESHER_CPU_ARCH}" accepted)
  check_cxx_compiler_flag(-march=${THRESHER_CPU_ARCH} ${accepted})
  if(NOT ${accepted})
    message(FATAL_ERROR "The compiler refuses -march=${THRESHER_CPU_ARCH}. Set THRESHER_CPU_ARCH to a value "
                        "that it knows, or to nothing for its default.")
  endif()
  add_compile_options(-march=${THRESHER_CPU_ARCH})
  # The clusters' CPUs that stop at this level are mostly AMD's, which GCC's generic tuning serves less well.
  if(THRESHER_CPU_ARCH STREQUAL x86-64-v3 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_compile_options(-mtune=znver3)
  endif()
  # With AVX-512, GCC 12.1 and 12.2 turn constants such as {1, 1, 0, 0} into {1, 1, 1, 1} (GCC bug 108599). This keeps
  # them from copying in wide registers; loops are vectorised as before.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.[12]\\."
     AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mmove-max=128 -mstore-max=128)
  endif()
endif()
