find_package(OpenMP REQUIRED COMPONENTS CXX)

cmake_path(SET THRESHER_ENGINE_DIR NORMALIZE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${THRESHER_LIB_FROM_BIN}/thresher")

foreach(folder engine jobs options simulate profile cli)
  add_subdirectory(${folder})
endforeach()
if(nanobind_FOUND)
  add_subdirectory(python)
endif()
