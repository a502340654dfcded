#include <thresher/engine/runtime.hpp>

#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    thresher::engine::Runtime const runtime(thresher::engine::default_backend());
    return RUN_ALL_TESTS();
  } catch (std::exception const& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
