# This project configures only where the system has all that `make test` needs. See scripts/dependencies.
cmake_minimum_required(VERSION 3.25)
project(thresher_probe LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "GCC ${CMAKE_CXX_COMPILER_VERSION} is older than 12.")
endif()
option(THRESHER_BUILD_TESTS "" ON)
option(THRESHER_BUILD_BENCHMARKS "" ON)
include(../../cmake/ProgramDependencies.cmake)

if(THRESHER_BUILD_TESTS)
  set(Python_EXECUTABLE "${THRESHER_PYTHON}")
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import ensurepip" COMMAND_ERROR_IS_FATAL ANY)
endif()
