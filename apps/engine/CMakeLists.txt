# The interface needs no Kokkos. A program that uses it also links one of the next two targets, which define `get`.
add_library(thresher_engine STATIC host/runtime.cpp)
thresher_public_headers(thresher_engine)
target_link_libraries(thresher_engine PUBLIC thresher_host PRIVATE OpenMP::OpenMP_CXX)

# This is the engine itself. With CUDA, nvcc compiles it, which is slow and rejects fmt.
file(GLOB_RECURSE _sources CONFIGURE_DEPENDS src/*.cpp)
add_library(thresher_kernels STATIC ${_sources})
target_include_directories(thresher_kernels PRIVATE include src)
target_link_libraries(thresher_kernels PRIVATE thresher)
thresher_precompile(thresher_kernels Kokkos_Core.hpp)

# This finds an engine at run time.
add_library(thresher_loader OBJECT host/loader.cpp)
target_link_libraries(thresher_loader PUBLIC thresher_engine ${CMAKE_DL_LIBS})
# It must run on any CPU, to say which engine does.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(thresher_loader PRIVATE -march=x86-64)
endif()

# This is the engine as the loader finds it. It hides its Kokkos, since other code in the process may bring its own.
set(_level "${THRESHER_CPU_ARCH}")
if(NOT _level)
  set(_level default)
endif()
set(_name "$<IF:$<BOOL:${THRESHER_ENABLE_CUDA}>,cuda,openmp>-${_level}")
add_library(thresher_module MODULE host/entry.cpp)
target_include_directories(thresher_module PRIVATE include)
target_link_libraries(thresher_module PRIVATE thresher_host thresher_kernels)
target_link_options(thresher_module PRIVATE -Wl,--exclude-libs,ALL,-Bsymbolic)
set_target_properties(thresher_module PROPERTIES
  PREFIX "" OUTPUT_NAME "${_name}" LIBRARY_OUTPUT_DIRECTORY "${THRESHER_ENGINE_DIR}" INSTALL_RPATH_USE_LINK_PATH ON)
file(GENERATE OUTPUT "${THRESHER_ENGINE_DIR}/engines" CONTENT "$<TARGET_FILE_NAME:thresher_module> ${_level}\n")

# Installs the module and its list. The arguments say where, as for `install`.
function(thresher_install_engine)
  install(TARGETS thresher_module ${ARGN})
  install(FILES "${THRESHER_ENGINE_DIR}/engines" ${ARGN})
endfunction()
thresher_install_engine(DESTINATION "${CMAKE_INSTALL_LIBDIR}/thresher" COMPONENT program)
