#include "support/backends.hpp"

#include <thresher/core/detail/reduce.hpp>
#include <thresher/core/detail/transform.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

struct Mingle {
  KOKKOS_FUNCTION float operator()(float a, std::int16_t b) const { return 2 * a + static_cast<float>(b); }
};

struct Negate {
  KOKKOS_FUNCTION double operator()(double a) const { return -a; }
};

THRESHER_SUITE(Transform);

TYPED_TEST(Transform, WritesJustItsOutputAtEverySizeAndAlignment) {
  constexpr float untouched = -7;
  for (Index const size : awkward_sizes) {
    auto const a = random_values<float>(size, -1, 1);
    auto const b = random_values<std::int16_t>(size, -100, 100);
    for (Index shifts = 0; shifts < 16; ++shifts) {
      Index const out_shift = shifts % 4;
      auto const all = this->to_device(std::vector(size + 8, untouched));
      auto const first = this->to_device(a, shifts / 4);
      auto const second = this->to_device(b, out_shift);
      detail::transform(this->exec(), "test", Mingle{}, slice(all, out_shift, out_shift + size), first, second);
      std::vector expected(size + 8, untouched);
      std::ranges::transform(a, b, expected.begin() + out_shift, Mingle{});
      ASSERT_EQ(this->to_host(all), expected) << "size " << size << ", shifts " << shifts;
    }
  }
}

TYPED_TEST(Transform, WorksInPlace) {
  auto values = random_values<double>(10001, -1, 1);
  auto const view = this->to_device(values, 1);
  detail::transform(this->exec(), "test", Negate{}, view, view);
  std::ranges::transform(values, values.begin(), Negate{});
  EXPECT_EQ(this->to_host(view), values);
}

TYPED_TEST(Transform, RefusesLengthsThatDiffer) {
  auto const out = this->to_device(std::vector<double>(3));
  auto const in = this->to_device(std::vector<double>(4));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { detail::transform(this->exec(), "test", Negate{}, out, in); },
                                            {"test", "4 elements", "3"}));
}

THRESHER_SUITE(Reduce);

template <class T, class Exec>
T sum_of(OnBackend<Exec> const& on, std::vector<T> const& values, Index shift) {
  auto const result = on.to_device(std::vector<T>{-1});
  auto const input = on.to_device(values, shift);
  detail::Reducer<Exec> const reducer(on.exec(), "test");
  reducer(on.exec(), "test", detail::Sum<T>{}, result.data(), input);
  return on.to_host(result).front();
}

TYPED_TEST(Reduce, CountsEachElementOnce) {
  for (Index const size : awkward_sizes) {
    auto const values = random_values<Index>(size, -1'000'000'000'000, 1'000'000'000'000);
    for (Index const shift : {0, 1}) EXPECT_EQ(sum_of(*this, values, shift), std::reduce(values.begin(), values.end()));
  }
}

TYPED_TEST(Reduce, GivesTheSameBitsAtAnyAlignmentAndInEveryRun) {
  auto const values = random_values<float>(1'000'003, -1, 2);
  float const first = sum_of(*this, values, 0);
  EXPECT_NEAR(first, std::reduce(values.begin(), values.end(), 0.0), 1.0);
  for (Index const shift : {0, 1, 2, 3}) EXPECT_EQ(sum_of(*this, values, shift), first);
}

// CTest runs this at several thread counts.
TEST(ReduceOnHost, FollowsTheOrderThatOneThreadWould) {
  OnHost const host;
  constexpr Index tile = 16384;
  auto const values = random_values<float>(40 * tile + 77, -1, 2);
  float expected = 0;
  for (auto begin = values.begin(); begin != values.end();) {
    auto const end = begin + std::min(tile, values.end() - begin);
    expected += sum_of(host, std::vector(begin, end), 0);
    begin = end;
  }
  EXPECT_EQ(sum_of(host, values, 0), expected);
}

}  // namespace
}  // namespace thresher::tests
