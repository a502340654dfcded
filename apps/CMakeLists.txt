find_package(OpenMP REQUIRED COMPONENTS CXX)

foreach(folder engine jobs options simulate profile cli)
  add_subdirectory(${folder})
endforeach()
if(nanobind_FOUND)
  add_subdirectory(python)
endif()
