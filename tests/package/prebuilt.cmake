# Lets a wheel's own build, which is configured but compiles nothing, take its files from the build under test.
install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_COMMAND}\" --install \"${PREBUILT}\"
                  --component program --prefix \"${SKBUILD_PLATLIB_DIR}/thresher\")
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_COMMAND}\" --install \"${PREBUILT}\"
                  --component python --prefix \"${SKBUILD_PLATLIB_DIR}\")"
  COMPONENT prebuilt)
add_custom_target(prebuilt)
