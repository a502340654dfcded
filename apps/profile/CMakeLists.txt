add_library(thresher_profile STATIC
  diagnosis.cpp
  diff.cpp
  html.cpp
  kernels.cpp
  metrics.cpp
  ncu.cpp
  process.cpp
  report.cpp
  roofline.cpp
  exports/csv_reader.cpp
  exports/launches.cpp
  exports/numerals.cpp
  exports/read.cpp
  exports/text_reader.cpp)
target_link_libraries(thresher_profile PUBLIC thresher_io PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
thresher_precompile(thresher_profile fmt/format.h)

# The program finds the label tool by the same relative path, built or installed.
file(RELATIVE_PATH _tool_dir "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(CONFIGURE OUTPUT "${THRESHER_INCLUDE_DIR}/thresher/nvtx_tool_path.hpp"
     CONTENT "#define THRESHER_NVTX_TOOL \"${_tool_dir}/libthresher_nvtx.so\"\n")

# NVTX 3 is only headers, so an OpenMP build gets the tool too.
find_package(CUDAToolkit QUIET)
find_path(THRESHER_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(THRESHER_NVTX_INCLUDE_DIR)
  add_library(thresher_nvtx MODULE nvtx_tool.cpp)
  target_include_directories(thresher_nvtx SYSTEM PRIVATE "${THRESHER_NVTX_INCLUDE_DIR}")
  target_link_libraries(thresher_nvtx PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(thresher_nvtx PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${_tool_dir}")
  install(TARGETS thresher_nvtx DESTINATION "${CMAKE_INSTALL_LIBDIR}")
else()
  message(STATUS "No NVTX 3 headers: libthresher_nvtx.so is left out, and with it `thresher profile run`")
endif()
