# Provides Kokkos::kokkos and, where there is one, Kokkos::kokkoskernels. A user's own installation wins.
# Sets THRESHER_OWN_KOKKOS to the prefix of the fallback when that is in use.

include("${CMAKE_CURRENT_LIST_DIR}/KokkosFallback.cmake")

if(THRESHER_ENABLE_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(FATAL_ERROR "The CUDA toolkit (12 or newer) was not found. Put its nvcc on PATH, or use the openmp preset.")
  endif()
endif()

if(NOT THRESHER_BUILD_KOKKOS)
  if(Kokkos_ROOT OR Kokkos_DIR OR DEFINED ENV{Kokkos_ROOT})
    find_package(Kokkos REQUIRED)
  else()
    # Asking by version passes over Debian 12's Serial-only 3.4.
    find_package(Kokkos 5 QUIET)
    if(NOT Kokkos_FOUND)
      find_package(Kokkos 4 QUIET)
    endif()
  endif()
endif()

if(Kokkos_FOUND)
  find_package(KokkosKernels QUIET)
else()
  thresher_build_kokkos(THRESHER_OWN_KOKKOS)
  # Plain variables: the fallback must not look like the user's choice at the next configure.
  set(Kokkos_DIR "${THRESHER_OWN_KOKKOS}/lib/cmake/Kokkos")
  set(KokkosKernels_DIR "${THRESHER_OWN_KOKKOS}/lib/cmake/KokkosKernels")
  find_package(Kokkos REQUIRED)
  find_package(KokkosKernels REQUIRED)
  unset(Kokkos_DIR CACHE)
  unset(KokkosKernels_DIR CACHE)
endif()

set(_remedy "Point Kokkos_ROOT at another, or set THRESHER_BUILD_KOKKOS=ON to have one built.")
if(NOT "OPENMP" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} lacks the OpenMP backend. ${_remedy}")
elseif(THRESHER_ENABLE_CUDA AND NOT "CUDA" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} lacks the CUDA backend. ${_remedy}")
elseif(NOT THRESHER_ENABLE_CUDA AND "CUDA" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has CUDA, so it needs a GPU and the cuda preset. ${_remedy}")
endif()
message(STATUS "Kokkos ${Kokkos_VERSION} (${Kokkos_DEVICES}): ${Kokkos_DIR}")
if(NOT KokkosKernels_FOUND)
  message(STATUS "No Kokkos Kernels beside it: least squares does without it, and the checks against it are left out (set KokkosKernels_ROOT)")
endif()
