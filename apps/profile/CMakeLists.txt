file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER _sources EXCLUDE REGEX /nvtx_tool.cpp$)
add_library(thresher_profile STATIC ${_sources})
target_include_directories(thresher_profile PUBLIC include PRIVATE src)
target_link_libraries(thresher_profile PUBLIC thresher_io PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
thresher_precompile(thresher_profile fmt/format.h)

set_property(SOURCE src/ncu.cpp PROPERTY COMPILE_DEFINITIONS "THRESHER_NVTX_TOOL=\"${THRESHER_LIB_FROM_BIN}/libthresher_nvtx.so\"")

# NVTX 3 is only headers, so an OpenMP build gets the tool too.
find_package(CUDAToolkit QUIET)
find_path(THRESHER_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(THRESHER_NVTX_INCLUDE_DIR)
  add_library(thresher_nvtx MODULE src/nvtx_tool.cpp)
  target_include_directories(thresher_nvtx SYSTEM PRIVATE "${THRESHER_NVTX_INCLUDE_DIR}")
  target_link_libraries(thresher_nvtx PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(thresher_nvtx PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${THRESHER_LIB_FROM_BIN}")
  install(TARGETS thresher_nvtx DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT program)
else()
  message(STATUS "No NVTX 3 headers: libthresher_nvtx.so is left out, and with it `thresher profile run`")
endif()
