find_package(OpenMP REQUIRED COMPONENTS CXX)

# The program finds its engine and its label tool by the same relative path, whether it is built or installed.
file(RELATIVE_PATH THRESHER_LIB_FROM_BIN "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
cmake_path(SET THRESHER_ENGINE_DIR NORMALIZE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${THRESHER_LIB_FROM_BIN}/thresher")

foreach(folder engine jobs options simulate profile cli)
  add_subdirectory(${folder})
endforeach()
if(nanobind_FOUND)
  add_subdirectory(python)
endif()
