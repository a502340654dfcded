#include <thresher/engine/runtime.hpp>
#include <thresher/io/option_name.hpp>

#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // With dashes, a test can tell the name of an option from the same word in a sentence.
  thresher::io::option_name = [](std::string_view name) { return "--" + std::string(name); };
  try {
    thresher::engine::Runtime const runtime(thresher::engine::default_backend());
    return RUN_ALL_TESTS();
  } catch (std::exception const& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
