#include "support/backends.hpp"
#include "support/tool_log.hpp"

#include <thresher/vector/reductions.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::tests {
namespace {

template <class Real>
long double exact_dot(std::vector<Real> const& x, std::vector<Real> const& y) {
  long double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += static_cast<long double>(x[i]) * y[i];
  return sum;
}

template <class Real>
vector::Moments two_pass_moments(std::vector<Real> const& x) {
  long double const mean = exact_dot(x, std::vector<Real>(x.size(), 1)) / x.size();
  long double squares = 0;
  for (Real const value : x) squares += (value - mean) * (value - mean);
  return {static_cast<double>(mean), static_cast<double>(std::sqrt(squares / x.size()))};
}

THRESHER_SUITE(VectorReductions);

template <class Real, class Exec>
void check_against_loops(OnBackend<Exec> const& on, Index size, Index shift) {
  SCOPED_TRACE(testing::Message() << "size " << size << ", shift " << shift);
  auto const a = random_values<Real>(size, -3, -1, size);
  auto const b = random_values<Real>(size, 1, 3, size + 1);
  auto const x = on.to_device(a, shift);
  auto const y = on.to_device(b);
  auto const close = [](double result, long double exact) { return std::abs(result / exact - 1) < 1e-14; };
  EXPECT_PRED2(close, vector::sum(on.exec(), x), exact_dot(a, std::vector<Real>(size, 1)));
  EXPECT_PRED2(close, vector::dot(on.exec(), x, y), exact_dot(a, b));
  EXPECT_PRED2(close, vector::norm(on.exec(), x), std::sqrt(exact_dot(a, a)));
  EXPECT_EQ(vector::max(on.exec(), x), std::ranges::max(a));
  EXPECT_EQ(vector::min(on.exec(), y), std::ranges::min(b));
  auto const moments = vector::moments(on.exec(), x);
  EXPECT_PRED2(close, moments.mean, two_pass_moments(a).mean);
  EXPECT_NEAR(moments.deviation, two_pass_moments(a).deviation, 1e-14);
}

TYPED_TEST(VectorReductions, AgreeWithPlainLoops) {
  for (Index const size : awkward_sizes) {
    if (size == 0) continue;
    check_against_loops<float>(*this, size, size % 3);
    check_against_loops<double>(*this, size, size % 3);
  }
}

TYPED_TEST(VectorReductions, HaveAResultForNoElements) {
  auto const none = this->to_device(std::vector<float>{});
  EXPECT_EQ(vector::sum(this->exec(), none), 0);
  EXPECT_EQ(vector::dot(this->exec(), none, none), 0);
  EXPECT_EQ(vector::norm(this->exec(), none), 0);
  EXPECT_EQ(vector::min(this->exec(), none), infinity);
  EXPECT_EQ(vector::max(this->exec(), none), -infinity);
  auto const moments = vector::moments(this->exec(), none);
  EXPECT_TRUE(std::isnan(moments.mean) && std::isnan(moments.deviation));
}

TYPED_TEST(VectorReductions, KeepANaNWhereverItIs) {
  constexpr Index size = 40'003;
  for (Index const place : {Index{0}, Index{777}, size / 7 * 2, size - 1}) {
    auto values = random_values<float>(size, -1, 1);
    values[place] = NAN;
    auto const x = this->to_device(values);
    EXPECT_TRUE(std::isnan(vector::min(this->exec(), x))) << place;
    EXPECT_TRUE(std::isnan(vector::max(this->exec(), x))) << place;
    EXPECT_TRUE(std::isnan(vector::moments(this->exec(), x).deviation)) << place;
  }
  auto const unbounded = vector::moments(this->exec(), this->to_device(std::vector{infinity, infinity, 1.0}));
  EXPECT_EQ(unbounded.mean, infinity);
  EXPECT_TRUE(std::isnan(unbounded.deviation));
}

template <class Real, class Exec>
void check_far_from_zero(OnBackend<Exec> const& on, Real first) {
  auto values = random_values<Real>(1'000'003, 1e6 - 1.75, 1e6 + 1.75);
  values.front() = values.back() = first;
  auto const moments = vector::moments(on.exec(), on.to_device(values));
  auto const exact = two_pass_moments(values);
  EXPECT_NEAR(moments.mean, exact.mean, 1e-8);
  EXPECT_NEAR(moments.deviation, exact.deviation, 1e-12 * exact.deviation);
}

TYPED_TEST(VectorReductions, MomentsStayAccurateAtAMeanOfAMillionAndASpreadOfOne) {
  for (float const first : {1e6F, 0.0F}) {
    check_far_from_zero<float>(*this, first);
    check_far_from_zero<double>(*this, first);
  }
  EXPECT_EQ(vector::moments(this->exec(), this->to_device(std::vector(999, 0.1))).deviation, 0);
}

TYPED_TEST(VectorReductions, APlanAllocatesNothingAndChecksItsArguments) {
  using Plan = vector::ReductionPlan<TypeParam>;
  Plan plan(this->exec());
  auto const x = this->to_device(std::vector<double>{3, 4});
  auto const results = this->to_device(std::vector<double>(2));
  auto const none = this->to_device(std::vector<double>{});
  ToolLog const log;
  plan.sum(this->exec(), x, Kokkos::subview(results, 0));
  plan.norm(this->exec(), x, Kokkos::subview(results, 1));
  EXPECT_EQ(this->to_host(results), (std::vector<double>{7, 5}));
  EXPECT_TRUE(ToolLog::allocations.empty());
  EXPECT_EQ(ToolLog::kernels.at(0), "thresher::vector::sum");
  EXPECT_TRUE(throws<std::invalid_argument>([&] { plan.dot(this->exec(), x, none, Kokkos::subview(results, 0)); },
                                            {"dot", "2 and 0"}));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { plan.sum(this->exec(), x, {}); }, {"sum", "result"}));
}

}  // namespace
}  // namespace thresher::tests
