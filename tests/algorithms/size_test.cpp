// Beyond 32 bits. Each needs up to 18 GB, so they run only with --gtest_also_run_disabled_tests.

#include "support/backends.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/jagged/reduce.hpp>
#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>

namespace thresher::tests {
namespace {

THRESHER_SUITE(Huge);

template <class T, class Exec>
Vector<T, Exec> filled(Exec const& exec, Index size, T value) {
  auto const view = allocate<T>(exec, "test::huge", size);
  detail::fill(exec, "test::fill", view, value);
  return view;
}

template <class View, class Exec>
void set(Exec const& exec, View const& view, Index place, typename View::value_type value) {
  detail::fill(exec, "test::set", slice(view, place, place + 1), value);
}

TYPED_TEST(Huge, DISABLED_Vectors) {
  auto const& exec = this->exec();
  Index const size = (Index{1} << 32) + 1001;
  auto const x = filled<float>(exec, size, 1);
  set(exec, x, size - 1, 5);
  vector::add(exec, x, x, x);
  EXPECT_EQ(vector::sum(exec, x), 2.0 * (size + 4));
  EXPECT_EQ(vector::max(exec, x), 10);

  vector::fill_uniform(exec, x, {});
  EXPECT_LT(vector::max(exec, x), 1);
  EXPECT_NEAR(vector::moments(exec, x).mean, 0.5, 3e-5);
  EXPECT_NE(this->to_host(slice(x, 0, 1001)), this->to_host(slice(x, size - 1001, size)));
}

struct FloatAt {
  float const* values;
  KOKKOS_FUNCTION double operator()(Index /*event*/, Index object) const { return values[object]; }
};

TYPED_TEST(Huge, DISABLED_Collections) {
  auto const& exec = this->exec();
  constexpr Index each = 100;
  Index const events = (Index{1} << 31) / each + 1000;
  std::vector<Index> offsets(events + 1);
  for (Index e = 0; e <= events; ++e) offsets[e] = e * each;
  jagged::Lists<TypeParam> const lists{this->to_device(offsets), events * each};
  auto const pt = filled<float>(exec, lists.objects, 1);
  set(exec, pt, lists.objects - 1, 5);

  jagged::Workspace<TypeParam> work(exec, lists.objects);
  auto const sums = filled<double>(exec, events, 0);
  jagged::reduce(exec, work, objects(lists), jagged::Sum<double>(), FloatAt{pt.data()}, sums);
  auto const found = this->to_host(sums);
  EXPECT_EQ(std::ranges::count(found, each), events - 1);
  EXPECT_EQ(found.back(), each + 4);
}

TYPED_TEST(Huge, DISABLED_StacksOfFrames) {
  auto const& exec = this->exec();
  constexpr int side = 1024;
  constexpr Index frames = 2050;
  auto const samples = filled<std::uint16_t>(exec, frames * side * side, 100);
  set(exec, samples, ((frames - 1) * side + 7) * side + 9, 300);
  using Stack = Frames<std::uint16_t, TypeParam>;
  ClusterFinder<TypeParam> finder(exec, {.rows = side, .cols = side, .pedestal_frames = 4});
  finder.add_darks(Stack(samples.data(), 4, side, side));
  auto const found = finder.find(Stack(samples.data(), frames, side, side));
  EXPECT_EQ(this->to_host(slice(found.offsets, frames - 1, frames + 1)), (std::vector<Index>{0, 1}));
  EXPECT_EQ(this->to_host(found.x), std::vector<std::uint16_t>{9});
  EXPECT_EQ(this->to_host(found.y), std::vector<std::uint16_t>{7});
}

}  // namespace
}  // namespace thresher::tests
