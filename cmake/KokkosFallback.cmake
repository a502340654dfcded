# Builds Kokkos 3.4.01, once per user and configuration. Its source comes from PyPI. Tests and benchmarks compare with
# Kokkos Kernels, which only Debian 12's source package of Trilinos has, so they take both from there if they can.

include("${CMAKE_CURRENT_LIST_DIR}/KokkosPatches.cmake")

# Sets `result` to apt's line for Debian 12, or to nothing on any other system.
function(_thresher_debian_repository result)
  execute_process(COMMAND apt-get indextargets --no-release-info --format "$(REPO_URI) $(RELEASE) $(COMPONENT)"
                  OUTPUT_VARIABLE repositories ERROR_QUIET)
  string(REGEX MATCH "[^ \n]+ bookworm main\n" line "${repositories}")
  set(${result} "${line}" PARENT_SCOPE)
endfunction()

# Asks the machine's own mirror through a private sources list, which needs no root and changes nothing.
function(_thresher_download_trilinos repository archive)
  cmake_path(GET archive FILENAME name)
  set(work "${THRESHER_CACHE_DIR}/apt")
  file(MAKE_DIRECTORY "${work}/lists/partial" "${work}/parts")
  file(WRITE "${work}/sources.list" "deb-src ${repository}")
  message(STATUS "Downloading ${name} (166 MB)")
  foreach(action "update" "source;--download-only;--tar-only;trilinos")
    execute_process(
      COMMAND apt-get "-oDir::Etc::SourceList=${work}/sources.list" "-oDir::Etc::SourceParts=${work}/parts"
              "-oDir::State::Lists=${work}/lists" -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache= ${action}
      WORKING_DIRECTORY "${work}" OUTPUT_QUIET ERROR_VARIABLE errors)
    string(APPEND all_errors "${errors}")
  endforeach()
  if(NOT EXISTS "${work}/${name}")
    message(FATAL_ERROR "Could not download ${name}. Name a copy with -DTHRESHER_TRILINOS_ARCHIVE=FILE, or your own "
                        "Kokkos with -DKokkos_ROOT=DIR. apt-get said\n${all_errors}")
  endif()
  file(RENAME "${work}/${name}" "${archive}")
  file(REMOVE_RECURSE "${work}")
endfunction()

function(_thresher_unpack_trilinos repository destination)
  set(archive "${THRESHER_TRILINOS_ARCHIVE}")
  if(NOT archive)
    set(archive "${THRESHER_CACHE_DIR}/trilinos_13.2.0.orig.tar.gz")
    if(NOT EXISTS "${archive}")
      _thresher_download_trilinos("${repository}" "${archive}")
    endif()
  endif()
  set(packages Trilinos-trilinos-release-13-2-0/packages)
  thresher_unpack("${archive}" 0ddb47784ba7b8a6b9a07a4822b33be508feb4ccd54301b2a5d10c9e54524b90 "${destination}"
                  ${packages}/kokkos ${packages}/kokkos-kernels)
endfunction()

# This package of Kokkos's makers holds a whole copy of it.
function(_thresher_unpack_kokkos destination)
  thresher_download(archive 1d/2e/e3e6035ba1b7358033ad15e07ed0d49ba1b1298fdfa9ea8814a8ccc39df8/pykokkos-base-0.0.7.tar.gz)
  thresher_unpack("${archive}" 6339daced1e81a2748f381847d8717cd77d824407da3c263b9491b5630c642b0 "${destination}"
                  pykokkos-base-0.0.7/external/kokkos)
endfunction()

function(_thresher_build_package source prefix)
  set(cores "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  if(NOT cores)
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  endif()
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

# Sets `result` to the prefix of the installation.
function(thresher_build_kokkos result)
  set(flavour openmp)
  set(options -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=OFF)
  if(THRESHER_ENABLE_CUDA)
    thresher_cuda_architecture(arch)
    set(flavour cuda-sm${arch})
    list(APPEND options -DKokkos_ENABLE_CUDA=ON -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ENABLE_CUDA_CONSTEXPR=ON
         -DKokkos_ARCH_NAMED=ON "-DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..")
  endif()
  # A build that joins all its sources does so for Kokkos too.
  set(joining "")
  if(CMAKE_UNITY_BUILD)
    set(joining -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
    list(APPEND options ${joining})
  endif()
  set(repository "")
  if(THRESHER_BUILD_TESTS OR THRESHER_BUILD_BENCHMARKS)
    _thresher_debian_repository(repository)
  endif()
  if(repository OR THRESHER_TRILINOS_ARCHIVE)
    set(with_kernels ON)
  else()
    set(with_kernels OFF)
    string(APPEND flavour -alone)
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
  if(with_kernels)
    _thresher_unpack_trilinos("${repository}" "${work}")
  else()
    _thresher_unpack_kokkos("${work}")
  endif()
  message(STATUS "Building Kokkos 3.4.01 into ${prefix} (once; a few minutes)")
  if(THRESHER_ENABLE_CUDA)
    thresher_patch_kokkos("${work}/kokkos" ${arch} ${CUDAToolkit_VERSION_MAJOR})
  endif()
  _thresher_build_package("${work}/kokkos" "${prefix}" ${options})
  file(COPY_FILE "${work}/kokkos/LICENSE" "${prefix}/LICENSE.kokkos")
  if(with_kernels)
    _thresher_build_package("${work}/kokkos-kernels" "${prefix}" ${joining} -DKokkosKernels_ADD_DEFAULT_ETI=OFF
      -DKokkosKernels_ETI_ONLY=OFF -DKokkosKernels_ENABLE_TPL_CUBLAS=OFF -DKokkosKernels_ENABLE_TPL_CUSPARSE=OFF)
    file(COPY_FILE "${work}/kokkos-kernels/LICENSE" "${prefix}/LICENSE.kokkos-kernels")
  endif()
  file(REMOVE_RECURSE "${work}")
  file(TOUCH "${prefix}/complete")
endfunction()
