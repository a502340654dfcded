#include <thresher/jobs/runtime.hpp>

#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    thresher::jobs::Runtime const runtime(thresher::jobs::default_backend());
    return RUN_ALL_TESTS();
  } catch (std::exception const& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
