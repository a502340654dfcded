# Builds Kokkos and Kokkos Kernels from Debian's source package of Trilinos, once per user and configuration.

include("${CMAKE_CURRENT_LIST_DIR}/KokkosPatches.cmake")

set(_thresher_archive_name trilinos_13.2.0.orig.tar.gz)
set(_thresher_archive_sha256 0ddb47784ba7b8a6b9a07a4822b33be508feb4ccd54301b2a5d10c9e54524b90)

function(_thresher_no_kokkos why)
  message(FATAL_ERROR
    "No Kokkos 4 or 5 was found, and its source could not be fetched: ${why}\n"
    "Provide one of these (docs/building.md has the steps):\n"
    "  -DKokkos_ROOT=DIR -DKokkosKernels_ROOT=DIR\n"
    "      an installed Kokkos 4 or 5 with OpenMP, and with CUDA for the cuda preset\n"
    "  -DTHRESHER_TRILINOS_ARCHIVE=FILE\n"
    "      Debian 12's ${_thresher_archive_name}, sha256 ${_thresher_archive_sha256}\n")
endfunction()

# Asks the machine's own mirror through a private sources list, which needs no root and changes nothing.
function(_thresher_download_archive archive)
  find_program(apt_get apt-get NO_CACHE)
  if(NOT apt_get)
    _thresher_no_kokkos("this machine has no apt-get.")
  endif()
  execute_process(COMMAND "${apt_get}" indextargets --no-release-info --format "$(REPO_URI) $(RELEASE) $(COMPONENT)"
                  OUTPUT_VARIABLE repositories)
  if(NOT repositories MATCHES "([^ \n]+ bookworm main)\n")
    _thresher_no_kokkos("apt is not set up for Debian 12 (bookworm).")
  endif()

  set(work "${THRESHER_CACHE_DIR}/apt")
  file(MAKE_DIRECTORY "${work}/lists/partial" "${work}/parts")
  file(WRITE "${work}/sources.list" "deb-src ${CMAKE_MATCH_1}\n")
  message(STATUS "Downloading ${_thresher_archive_name} (166 MB)")
  foreach(action "update" "source;--download-only;--tar-only;trilinos")
    execute_process(
      COMMAND "${apt_get}" "-oDir::Etc::SourceList=${work}/sources.list" "-oDir::Etc::SourceParts=${work}/parts"
              "-oDir::State::Lists=${work}/lists" -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache= ${action}
      WORKING_DIRECTORY "${work}" OUTPUT_QUIET ERROR_VARIABLE errors)
    string(APPEND all_errors "${errors}")
  endforeach()
  if(NOT EXISTS "${work}/${_thresher_archive_name}")
    _thresher_no_kokkos("apt-get said\n${all_errors}")
  endif()
  file(RENAME "${work}/${_thresher_archive_name}" "${archive}")
  file(REMOVE_RECURSE "${work}")
endfunction()

function(_thresher_unpack_sources destination)
  set(archive "${THRESHER_TRILINOS_ARCHIVE}")
  if(NOT archive)
    set(archive "${THRESHER_CACHE_DIR}/${_thresher_archive_name}")
    if(NOT EXISTS "${archive}")
      _thresher_download_archive("${archive}")
    endif()
  elseif(NOT EXISTS "${archive}")
    _thresher_no_kokkos("${archive} does not exist.")
  endif()
  file(SHA256 "${archive}" sum)
  if(NOT sum STREQUAL _thresher_archive_sha256)
    _thresher_no_kokkos("${archive} has sha256 ${sum}; delete or replace it.")
  endif()
  set(packages Trilinos-trilinos-release-13-2-0/packages)
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${destination}"
       PATTERNS ${packages}/kokkos ${packages}/kokkos-kernels)
  foreach(package kokkos kokkos-kernels)
    file(RENAME "${destination}/${packages}/${package}" "${destination}/${package}")
  endforeach()
endfunction()

function(_thresher_build_package source prefix)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set(configure -S "${source}" -B "${source}-build" -G "${CMAKE_GENERATOR}"
      "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
      "-DCMAKE_INSTALL_PREFIX=${prefix}" "-DCMAKE_PREFIX_PATH=${prefix}" -DCMAKE_INSTALL_LIBDIR=lib
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=20 -DCMAKE_CXX_EXTENSIONS=OFF
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON ${ARGN})
  set(build --build "${source}-build" --parallel ${cores} --target install)
  foreach(step configure build)
    set(log "${source}-${step}.log")
    execute_process(COMMAND "${CMAKE_COMMAND}" ${${step}} OUTPUT_FILE "${log}" ERROR_FILE "${log}"
                    RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "Could not ${step} ${source}: see ${log}")
    endif()
  endforeach()
endfunction()

# Sets `result` to the prefix that holds both libraries.
function(thresher_build_kokkos result)
  set(flavour openmp)
  set(options -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=OFF)
  if(THRESHER_ENABLE_CUDA)
    thresher_cuda_architecture(arch)
    set(flavour cuda-sm${arch})
    list(APPEND options -DKokkos_ENABLE_CUDA=ON -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ENABLE_CUDA_CONSTEXPR=ON
         -DKokkos_ARCH_NAMED=ON "-DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..")
  endif()
  file(SHA256 "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KokkosPatches.cmake" patches)
  string(SHA256 key "${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_VERSION} ${CUDAToolkit_VERSION} ${options} ${patches}")
  string(SUBSTRING "${key}" 0 10 key)
  set(prefix "${THRESHER_CACHE_DIR}/kokkos-3.4.01-${flavour}-${key}")
  set(${result} "${prefix}" PARENT_SCOPE)
  if(EXISTS "${prefix}/complete")
    return()
  endif()

  file(LOCK "${THRESHER_CACHE_DIR}" DIRECTORY GUARD FUNCTION)
  if(EXISTS "${prefix}/complete")
    return() # Another build made it while this one waited.
  endif()
  set(work "${prefix}-work")
  file(REMOVE_RECURSE "${prefix}" "${work}")
  _thresher_unpack_sources("${work}")
  message(STATUS "Building Kokkos and Kokkos Kernels 3.4.01 into ${prefix} (once; a few minutes)")
  if(THRESHER_ENABLE_CUDA)
    thresher_patch_kokkos("${work}/kokkos" ${arch} ${CUDAToolkit_VERSION_MAJOR})
  endif()
  _thresher_build_package("${work}/kokkos" "${prefix}" ${options})
  _thresher_build_package("${work}/kokkos-kernels" "${prefix}" -DKokkosKernels_ADD_DEFAULT_ETI=OFF
    -DKokkosKernels_ETI_ONLY=OFF -DKokkosKernels_ENABLE_TPL_CUBLAS=OFF -DKokkosKernels_ENABLE_TPL_CUSPARSE=OFF)
  file(COPY_FILE "${work}/kokkos/LICENSE" "${prefix}/LICENSE.kokkos")
  file(COPY_FILE "${work}/kokkos-kernels/LICENSE" "${prefix}/LICENSE.kokkos-kernels")
  file(REMOVE_RECURSE "${work}")
  file(TOUCH "${prefix}/complete")
endfunction()
