# Installs the build, moves the installation, and builds and runs each example against it as a project of its own.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${ARGN}\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect pattern)
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "Expected `${pattern}` in:\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE "${work}")
run("${CMAKE_COMMAND}" --install "${build}" --prefix "${work}/installed")
file(RENAME "${work}/installed" "${work}/moved")
run("${work}/moved/bin/thresher" --version)
expect("^thresher [0-9]")

run("${CMAKE_COMMAND}" -S "${examples}" -B "${work}/examples" -G "${generator}" "-DCMAKE_PREFIX_PATH=${work}/moved"
    "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_EXE_LINKER_FLAGS=${linker_flags}")
run("${CMAKE_COMMAND}" --build "${work}/examples")
if(run_examples)
  run("${work}/examples/dilepton")
  expect("event 0: 90 GeV\nevent 2: 120 GeV\n")
endif()
file(REMOVE_RECURSE "${work}")
