#include "support/backends.hpp"
#include "support/tool_log.hpp"

#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/transform.hpp>

#include <cmath>

namespace thresher::tests {
namespace {

THRESHER_SUITE(VectorArithmetic);

template <class Real, class Exec>
void check_add_and_axpy(OnBackend<Exec> const& on) {
  for (Index const size : awkward_sizes) {
    auto const a = random_values<Real>(size, -9, 9, 1);
    auto const b = random_values<Real>(size, -9, 9, 2);
    std::vector<Real> sum(size);
    std::vector<Real> updated(size);
    for (Index i = 0; i < size; ++i) {
      sum[i] = a[i] + b[i];
      updated[i] = std::fma(Real{-1.7F}, a[i], b[i]);
    }
    for (Index const shift : {0, 1, 3}) {
      auto const x = on.to_device(a, shift);
      auto const y = on.to_device(b, shift % 3);
      auto const out = on.to_device(std::vector<Real>(size), shift);
      vector::add(on.exec(), x, y, out);
      vector::axpy(on.exec(), Real{-1.7F}, x, y);
      ASSERT_EQ(on.to_host(out), sum) << "size " << size << ", shift " << shift;
      ASSERT_EQ(on.to_host(y), updated) << "size " << size << ", shift " << shift;
    }
  }
}

TYPED_TEST(VectorArithmetic, AddAndAxpyRoundOnce) {
  check_add_and_axpy<float>(*this);
  check_add_and_axpy<double>(*this);
}

template <class Real, class Exec>
std::vector<Real> root_plus_sine_of(OnBackend<Exec> const& on, std::vector<Real> const& values) {
  auto const view = on.to_device(values, 1);
  vector::root_plus_sine(on.exec(), view, view);
  return on.to_host(view);
}

template <class Real, class Exec>
void check_root_plus_sine(OnBackend<Exec> const& on) {
  using Limits = std::numeric_limits<Real>;
  auto values = random_values<Real>(200'001, -8, 8);
  for (int exponent = -40; exponent < Limits::max_exponent / 2; ++exponent) {
    for (Real const value : random_values<Real>(500, -1, 1, exponent)) values.push_back(std::ldexp(value, exponent));
  }
  auto const results = root_plus_sine_of(on, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    long double const a = values[i];
    long double const exact = std::sqrt(a * a + 1) + std::sin(a);
    ASSERT_LE(std::abs(results[i] - exact), 4 * Limits::epsilon() * exact) << "at " << values[i];
  }
  EXPECT_EQ(results, root_plus_sine_of(OnHost(), values));

  auto const special = root_plus_sine_of<Real>(on, {0, Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  EXPECT_EQ(special[0], 1);
  EXPECT_EQ(special[1], Limits::infinity());
  EXPECT_TRUE(std::isnan(special[2]) && std::isnan(special[3]));
}

TYPED_TEST(VectorArithmetic, RootPlusSineKeepsItsBoundAtEveryMagnitudeAndEqualsOpenMP) {
  check_root_plus_sine<float>(*this);
  check_root_plus_sine<double>(*this);
}

struct Blend {
  KOKKOS_FUNCTION double operator()(std::int8_t a) const { return -a; }
  KOKKOS_FUNCTION double operator()(std::int8_t a, float b) const { return a - b; }
  KOKKOS_FUNCTION double operator()(std::int8_t a, float b, double c) const { return a > 1 ? b : c; }
};

TYPED_TEST(VectorArithmetic, TransformTakesOneToThreeInputsOfAnyTypeUnderItsLabel) {
  auto const a = this->to_device(std::vector<std::int8_t>{1, 2, 3});
  auto const b = this->to_device(std::vector<float>{10, 20, 30});
  auto const out = this->to_device(std::vector<double>(3));
  ToolLog const log;
  vector::transform(this->exec(), a, out, Blend{});
  EXPECT_EQ(this->to_host(out), (std::vector<double>{-1, -2, -3}));
  vector::transform(this->exec(), a, b, out, Blend{}, {.label = "mine"});
  EXPECT_EQ(this->to_host(out), (std::vector<double>{-9, -18, -27}));
  vector::transform(this->exec(), a, b, out, out, Blend{});
  EXPECT_EQ(this->to_host(out), (std::vector<double>{-9, 20, 30}));
  std::string const usual = "thresher::vector::transform";
  EXPECT_EQ(ToolLog::kernels, (std::vector<std::string>{usual, "mine", usual}));
  EXPECT_TRUE(ToolLog::allocations.empty());
}

TYPED_TEST(VectorArithmetic, RefusesWrongLengthsAndPartialOverlap) {
  auto const all = this->to_device(std::vector<float>(9));
  auto const part = [&](Index begin, Index end) { return slice(all, begin, end); };
  EXPECT_TRUE(throws<std::invalid_argument>([&] { vector::axpy(this->exec(), 1.0F, part(0, 4), part(4, 9)); },
                                            {"axpy", "4 elements", "5"}));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { vector::axpy(this->exec(), 1.0F, part(0, 4), part(3, 7)); },
                                            {"axpy", "overlaps"}));
  EXPECT_NO_THROW(vector::axpy(this->exec(), 1.0F, part(0, 4), part(4, 8)));
  this->exec().fence();
}

}  // namespace
}  // namespace thresher::tests
