file(GLOB_RECURSE _kernels CONFIGURE_DEPENDS kernels/*.cpp)
add_library(thresher_python_kernels OBJECT ${_kernels} ../../cmake/empty.cpp)
target_link_libraries(thresher_python_kernels PRIVATE thresher thresher_engine thresher_io)
target_include_directories(thresher_python_kernels PRIVATE . ../engine/src)

file(GLOB_RECURSE _bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(thresher_python NB_SUPPRESS_WARNINGS ${_bindings} kernel_thread.cpp $<TARGET_OBJECTS:thresher_python_kernels>)
target_include_directories(thresher_python PRIVATE . ../jobs/src)
target_link_libraries(thresher_python PRIVATE thresher_options)
thresher_precompile(thresher_python nanobind/nanobind.h)
# Another module of the same process may bring its own Kokkos.
set_target_properties(thresher_python_kernels PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(thresher_python PRIVATE -Wl,--exclude-libs,ALL)

# BUILD/python can be put on PYTHONPATH.
set(_package "${PROJECT_BINARY_DIR}/python/thresher")
set_target_properties(thresher_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${_package}" INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY "${_package}")
file(GLOB _sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/thresher" thresher/*)
list(REMOVE_ITEM _sources __pycache__)
foreach(source ${_sources})
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/thresher/${source}" "${_package}/${source}" SYMBOLIC)
endforeach()

nanobind_add_stub(thresher_stub MODULE _core OUTPUT "${_package}/_core.pyi" PYTHON_PATH "${_package}" DEPENDS thresher_python)

if(SKBUILD)
  install(FILES "${_package}/_core.pyi" DESTINATION thresher COMPONENT wheel)
  install(TARGETS thresher_python DESTINATION thresher COMPONENT wheel)
  install(TARGETS thresher_program DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT wheel)
  if(TARGET thresher_nvtx)
    install(TARGETS thresher_nvtx DESTINATION "${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}" COMPONENT wheel)
  endif()
endif()
