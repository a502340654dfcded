set(THRESHER_DATA_DIR "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH "Reference data; tests skip what is absent")

string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}") # quicker to compile

# Tests may include private headers.
include_directories(. ../algorithms/src ../io/src ../apps/jobs/src ../apps/profile/src)

file(GLOB_RECURSE _kernel_tests CONFIGURE_DEPENDS core/*.cpp algorithms/*.cpp)
list(FILTER _kernel_tests EXCLUDE REGEX /legendre_test.cpp$)
add_library(thresher_kernel_tests OBJECT ${_kernel_tests})
target_link_libraries(thresher_kernel_tests PRIVATE thresher GTest::gtest PkgConfig::codecs)
thresher_precompile(thresher_kernel_tests Kokkos_Core.hpp gtest/gtest.h)
if(KokkosKernels_FOUND)
  target_sources(thresher_kernel_tests PRIVATE algorithms/sht/legendre_test.cpp)
  target_link_libraries(thresher_kernel_tests PRIVATE Kokkos::kokkoskernels)
endif()

file(GLOB_RECURSE _host_tests CONFIGURE_DEPENDS io/*.cpp fuzz/*.cpp apps/*.cpp)
list(FILTER _host_tests EXCLUDE REGEX /fuzz/main.cpp$)
add_executable(thresher_tests ${_host_tests} support/main.cpp $<TARGET_OBJECTS:thresher_kernel_tests>)
target_link_libraries(thresher_tests PRIVATE thresher_simulate thresher_profile thresher_engine thresher_kernels GTest::gmock nlohmann_json::nlohmann_json PkgConfig::codecs)
thresher_precompile(thresher_tests gmock/gmock.h)

# This engine calls support/faulty_fft.cpp in place of HostFft::run.
thresher_add_module(thresher_faulty_fft support/faulty_fft.cpp)
target_link_options(thresher_faulty_fft PRIVATE -Wl,--wrap=_ZNK8thresher6detail7HostFft3runEPdibS2_)
set_target_properties(thresher_faulty_fft PROPERTIES OUTPUT_NAME faulty_fft LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Each public header compiles alone. Those that use Kokkos take it precompiled.
if(NOT THRESHER_ENABLE_CUDA AND NOT CMAKE_UNITY_BUILD)
  add_library(thresher_header_tests OBJECT)
  target_link_libraries(thresher_header_tests PRIVATE thresher)
  target_precompile_headers(thresher_header_tests PRIVATE <Kokkos_Core.hpp>)
  file(GLOB _headers CONFIGURE_DEPENDS ../core/include/thresher/*/*.hpp ../algorithms/include/thresher/*/*.hpp)
  foreach(path ${_headers})
    string(REGEX REPLACE ".*/include/thresher/" "" header "${path}")
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp")
    file(CONFIGURE OUTPUT "${unit}" CONTENT "#include <thresher/${header}>\n")
    target_sources(thresher_header_tests PRIVATE "${unit}")
    file(STRINGS "${path}" uses_kokkos REGEX "class Exec|KOKKOS_")
    if(NOT uses_kokkos)
      set_source_files_properties("${unit}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endif()

# Never built here: it only tells clang-tidy how these compile.
file(GLOB_RECURSE _examples "${PROJECT_SOURCE_DIR}/docs/examples/*.cpp")
add_library(thresher_examples OBJECT EXCLUDE_FROM_ALL ${_examples} fuzz/main.cpp)
target_link_libraries(thresher_examples PRIVATE thresher thresher_jobs)

set(_environment "THRESHER_DATA_DIR=${THRESHER_DATA_DIR}")
foreach(threads 1 2 5)
  add_test(NAME cpp.threads${threads} COMMAND thresher_tests)
  set_tests_properties(cpp.threads${threads} PROPERTIES
    ENVIRONMENT "${_environment};OMP_NUM_THREADS=${threads};OMP_WAIT_POLICY=passive")
endforeach()

function(add_pytest name)
  add_test(NAME ${name} COMMAND "${THRESHER_PYTHON}" -m pytest -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${_environment};THRESHER_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()
add_pytest(program tests --ignore tests/apps/python --ignore tests/package)
if(TARGET thresher_python)
  add_pytest(python tests/apps/python)
  add_pytest(wheel tests/package)
  set_tests_properties(wheel PROPERTIES COST 1000) # The longest starts first.
endif()

option(THRESHER_RUN_EXAMPLES "Run the examples in the package test; OFF for a CUDA build without a GPU" ON)
foreach(part library program)
  add_test(NAME package.${part} COMMAND "${CMAKE_COMMAND}" -Dpart=${part}
    "-Dbuild=${PROJECT_BINARY_DIR}" "-Dwork=${CMAKE_CURRENT_BINARY_DIR}/package-${part}"
    "-Dexamples=${PROJECT_SOURCE_DIR}/docs/examples" "-Dgenerator=${CMAKE_GENERATOR}" "-Dcompiler=${CMAKE_CXX_COMPILER}"
    "-Dlinker_flags=${CMAKE_EXE_LINKER_FLAGS}" "-Drun_examples=${THRESHER_RUN_EXAMPLES}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake")
endforeach()

if(TARGET thresher_nvtx)
  add_library(thresher_nvtx_spy MODULE support/nvtx_spy.cpp)
  target_include_directories(thresher_nvtx_spy SYSTEM PRIVATE "${THRESHER_NVTX_INCLUDE_DIR}")
  set_target_properties(thresher_nvtx_spy PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  set(_tool "$<TARGET_FILE:thresher_nvtx>")
  add_test(NAME cpp.nvtx_tool COMMAND thresher_tests --gtest_filter=KernelTiming*)
  set_tests_properties(cpp.nvtx_tool PROPERTIES ENVIRONMENT "KOKKOS_TOOLS_LIBS=${_tool};KOKKOS_PROFILE_LIBRARY=${_tool}")
endif()
