#include "support/backends.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/device_timer.hpp>

namespace thresher::tests {
namespace {

/// Spins for some seconds, or until the host gives its signal. Returns whether it did.
struct AwaitSignal {
  std::uint64_t* signal;

  KOKKOS_FUNCTION int operator()() const {
    for (int tries = 0; tries < 3'000'000; ++tries) {
      if (detail::load_relaxed(*signal) != 0) return 1;
    }
    return 0;
  }
};

THRESHER_SUITE(KernelTiming);

// CTest also runs this with the NVTX tool attached.
TYPED_TEST(KernelTiming, CountsEachLaunchAndAddsNoFence) {
  auto const signal = allocate_pinned<std::uint64_t, TypeParam>("test::signal", 1);
  auto const saw_signal = this->to_device(std::vector<int>{-1});
  auto const launch = [&] { detail::transform(this->exec(), "test::await", AwaitSignal{signal.data()}, saw_signal); };
  signal(0) = 1;
  launch();  // The first launch loads the kernel, which may wait.
  this->exec().fence();

  Timings timings;
  KernelTimer<TypeParam> timer(this->exec(), &timings);
  signal(0) = 0;
  {
    ProfiledRegion const region("test::region");
    launch();
    launch();
  }
  detail::store_relaxed(signal(0), 1);
  timer.finish();
  // On the host a launch is over when it returns.
  EXPECT_EQ(this->to_host(saw_signal).front(), is_gpu<TypeParam> ? 1 : 0);
  ASSERT_EQ(timings.entries().size(), 1U);
  EXPECT_EQ(timings.entries().front().name, "test::await");
  EXPECT_EQ(timings.entries().front().calls, 2);
}

}  // namespace
}  // namespace thresher::tests
