# The analysis language takes text and gives a recipe for the kernels. It uses no Kokkos, and opens no file.
file(GLOB _sources CONFIGURE_DEPENDS src/*.cpp)
add_library(thresher_analysis STATIC ${_sources})
thresher_public_headers(thresher_analysis)
target_link_libraries(thresher_analysis
  PUBLIC thresher_host
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_options(thresher_analysis PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
thresher_precompile(thresher_analysis fmt/format.h)
