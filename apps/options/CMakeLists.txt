add_library(thresher_options STATIC
  src/common.cpp
  src/keywords.cpp)
target_include_directories(thresher_options PUBLIC include)
target_link_libraries(thresher_options PUBLIC thresher_jobs CLI11::CLI11 PRIVATE fmt::fmt)
target_compile_options(thresher_options PRIVATE ${THRESHER_LIGHT_OPTIMISATION})
thresher_precompile(thresher_options fmt/format.h CLI/CLI.hpp)
