# The package that `find_package(thresher)` finds: the kernel library, and as the component `jobs` all that reads and
# writes files.

include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/thresher")
install(TARGETS thresher thresher_host EXPORT thresherTargets)
install(EXPORT thresherTargets NAMESPACE thresher:: DESTINATION "${_package_dir}")
install(DIRECTORY core/include/ algorithms/include/ "${PROJECT_BINARY_DIR}/generated/" TYPE INCLUDE)

if(THRESHER_BUILD_PROGRAM)
  set_target_properties(thresher_jobs PROPERTIES EXPORT_NAME jobs)
  install(TARGETS thresher_jobs thresher_io thresher_analysis thresher_engine thresher_kernels
          EXPORT thresherJobsTargets COMPONENT jobs)
  install(EXPORT thresherJobsTargets NAMESPACE thresher:: DESTINATION "${_package_dir}" COMPONENT jobs)
  install(DIRECTORY io/include/ algorithms/analysis/include/ apps/engine/include/ apps/jobs/include/
          TYPE INCLUDE COMPONENT jobs PATTERN loader.hpp EXCLUDE)
endif()

install(FILES "${THRESHER_DUCC_DIR}/LICENSE.ducc" TYPE DOC)

if(THRESHER_OWN_KOKKOS)
  # A copy, so that the installation outlives the cache and serves other users.
  install(DIRECTORY "${THRESHER_OWN_KOKKOS}/" DESTINATION "${CMAKE_INSTALL_LIBDIR}/thresher/kokkos"
          USE_SOURCE_PERMISSIONS PATTERN complete EXCLUDE)
  set(THRESHER_PACKAGE_KOKKOS_DIR "\${CMAKE_CURRENT_LIST_DIR}/../../thresher/kokkos/lib/cmake/Kokkos")
  set(THRESHER_PACKAGE_KERNELS_DIR "${THRESHER_PACKAGE_KOKKOS_DIR}Kernels")
else()
  set(THRESHER_PACKAGE_KOKKOS_DIR "${Kokkos_DIR}")
  set(THRESHER_PACKAGE_KERNELS_DIR "${KokkosKernels_DIR}")
endif()

configure_file(cmake/thresherConfig.cmake.in thresherConfig.cmake @ONLY)
write_basic_package_version_file(thresherConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/thresherConfig.cmake" "${PROJECT_BINARY_DIR}/thresherConfigVersion.cmake"
        DESTINATION "${_package_dir}")
