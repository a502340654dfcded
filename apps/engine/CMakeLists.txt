# The interface needs no Kokkos. A program that uses it links thresher_loader or thresher_kernels after it, for `offers`.
add_library(thresher_engine STATIC host/choice.cpp host/cuda_driver.cpp host/runtime.cpp)
thresher_public_headers(thresher_engine)
target_link_libraries(thresher_engine PUBLIC thresher_host PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# This finds the engines at run time.
add_library(thresher_loader OBJECT host/loader.cpp)
target_link_libraries(thresher_loader PUBLIC thresher_engine ${CMAKE_DL_LIBS})
# It must run on any CPU, to say which engine does.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(thresher_loader PRIVATE -march=x86-64)
endif()

list(JOIN THRESHER_ENGINE_LINES "\n" _list)
file(GENERATE OUTPUT "${THRESHER_ENGINE_DIR}/engines" CONTENT "${_list}\n")
set(_files "${THRESHER_ENGINE_DIR}/engines")
if(THRESHER_ENGINES)
  list(TRANSFORM THRESHER_ENGINE_LINES REPLACE ".* " "${THRESHER_ENGINE_DIR}/" OUTPUT_VARIABLE _modules)
  list(APPEND _files ${_modules})
endif()
install(FILES ${_files} DESTINATION "${CMAKE_INSTALL_LIBDIR}/thresher" COMPONENT program)
