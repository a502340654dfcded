# The edits that let Kokkos 3.4.01 compile as C++20 with CUDA 12 or 13, for any GPU that nvcc knows.

function(_thresher_replace file old new)
  file(READ "${file}" text)
  string(FIND "${text}" "${old}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "Cannot patch ${file}: it does not contain `${old}`.")
  endif()
  string(REPLACE "${old}" "${new}" text "${text}")
  file(WRITE "${file}" "${text}")
endfunction()

# Afterwards Kokkos_ARCH_NAMED=ON selects sm_<arch>.
function(thresher_patch_kokkos root arch cuda_major)
  _thresher_replace("${root}/bin/nvcc_wrapper" "\"sm_35\"" "\"sm_${arch}\"")
  _thresher_replace("${root}/bin/nvcc_wrapper" "-std=c++14|" "-std=c++14|-std=c++20|")
  _thresher_replace("${root}/cmake/kokkos_test_cxx_std.cmake" "-std=c++17\")" "-std=c++17;-std=c++20\")")
  _thresher_replace("${root}/cmake/kokkos_arch.cmake" "KOKKOS_ARCH_OPTION(AMPERE86"
                    "KOKKOS_ARCH_OPTION(NAMED GPU \"sm_${arch}\")\nKOKKOS_ARCH_OPTION(AMPERE86")
  _thresher_replace("${root}/cmake/kokkos_arch.cmake" "CHECK_CUDA_ARCH(AMPERE86"
                    "CHECK_CUDA_ARCH(NAMED sm_${arch})\nCHECK_CUDA_ARCH(AMPERE86")
  # Its copies of the toolkit's targets are incomplete with a newer CMake, so those who use it find the toolkit themselves.
  set(module "${root}/cmake/Modules/FindTPLCUDA.cmake")
  _thresher_replace("${module}" "KOKKOS_EXPORT_IMPORTED_TPL(CUDA::cudart)" "KOKKOS_EXPORT_CMAKE_TPL(CUDAToolkit)")
  _thresher_replace("${module}" "KOKKOS_EXPORT_IMPORTED_TPL(CUDA::cuda_driver)" "")

  # When its sources are joined, these names would be found in another namespace.
  set(impl "${root}/core/src/impl")
  _thresher_replace("${impl}/Kokkos_Error.cpp" "<< Impl::human_memory_size" "<< Kokkos::Impl::human_memory_size")
  _thresher_replace("${impl}/Kokkos_HostSpace.cpp" "(Experimental::RawMemory" "(Kokkos::Experimental::RawMemory")
  _thresher_replace("${impl}/Kokkos_HostSpace.cpp" "== Experimental::RawMemory" "== Kokkos::Experimental::RawMemory")

  set(cuda "${root}/core/src/Cuda")
  # Its half type clashes with the operators of newer toolkits.
  _thresher_replace("${cuda}/Kokkos_Cuda_Half.hpp" "#ifdef KOKKOS_ENABLE_CUDA\n" "#if 0\n")
  # The driver splits L1 and shared memory better than a fixed preference does.
  _thresher_replace("${cuda}/Kokkos_Cuda_Instance.cpp" "cudaFuncCachePreferShared" "cudaFuncCachePreferNone")
  _thresher_replace("${cuda}/Kokkos_Cuda_KernelLaunch.hpp" "cudaFuncCachePreferShared" "cudaFuncCachePreferNone")

  if(cuda_major GREATER_EQUAL 13)
    _thresher_replace("${cuda}/Kokkos_CudaSpace.cpp" "bytes, space.cuda_device(),"
                      "bytes, (cudaMemLocation{cudaMemLocationTypeDevice, space.cuda_device()}), 0,")
    _thresher_replace("${cuda}/Kokkos_Cuda_Graph_Impl.hpp" "&cuda_node, 1)" "&cuda_node, nullptr, 1)")
  endif()
endfunction()
