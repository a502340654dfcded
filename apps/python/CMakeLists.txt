file(GLOB _bindings CONFIGURE_DEPENDS *.cpp bindings/*.cpp)
nanobind_add_module(thresher_python STABLE_ABI NB_SUPPRESS_WARNINGS ${_bindings})
target_include_directories(thresher_python PRIVATE .)
target_link_libraries(thresher_python PRIVATE thresher_options thresher_loader)
target_link_options(thresher_python PRIVATE -Wl,--exclude-libs,ALL,-Bsymbolic)
thresher_precompile(thresher_python nanobind/nanobind.h)

# BUILD/python can be put on PYTHONPATH.
set(_package "${PROJECT_BINARY_DIR}/python/thresher")
set_target_properties(thresher_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${_package}" INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY "${_package}")
file(GLOB _old_links "${_package}/*.py")
file(REMOVE ${_old_links} "${_package}/py.typed")
file(GLOB _sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/thresher" thresher/*)
list(REMOVE_ITEM _sources __pycache__)
foreach(source ${_sources})
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/thresher/${source}" "${_package}/${source}" SYMBOLIC)
endforeach()
# The module looks for its engines as a program in the package's `bin` would.
cmake_path(SET _libraries NORMALIZE "${_package}/bin/${THRESHER_LIB_FROM_BIN}")
file(MAKE_DIRECTORY "${_libraries}")
file(CREATE_LINK "${THRESHER_ENGINE_DIR}" "${_libraries}/thresher" SYMBOLIC)
nanobind_add_stub(thresher_stub MODULE _core OUTPUT "${_package}/_core.pyi" PYTHON_PATH "${_package}"
                  DEPENDS thresher_python)

# Only a wheel asks for this component.
set(_in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS thresher_python DESTINATION thresher ${_in_wheel})
install(FILES "${_package}/_core.pyi" DESTINATION thresher ${_in_wheel})
install(FILES _thresher_command.py DESTINATION . ${_in_wheel})
if(SKBUILD)
  set(_licences DESTINATION "${SKBUILD_METADATA_DIR}/licenses" ${_in_wheel})
  install(FILES "${THRESHER_DUCC_DIR}/LICENSE.ducc" ${_licences})
  install(DIRECTORY "${THRESHER_ENGINE_DIR}/" ${_licences} FILES_MATCHING PATTERN LICENSE.*)
  if(TARGET thresher_nvtx)
    # Other programs find the label tool in the environment's own `lib`.
    install(TARGETS thresher_nvtx DESTINATION "${SKBUILD_DATA_DIR}/lib" ${_in_wheel})
  endif()
endif()
