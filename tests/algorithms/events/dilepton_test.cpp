#include "algorithms/events/reference.hpp"
#include "support/backends.hpp"
#include "support/tool_log.hpp"

#include <thresher/events/dilepton.hpp>

#include <algorithm>
#include <numbers>
#include <numeric>

namespace thresher::tests {
namespace {

using Events = std::vector<Index>;

/// Multiples of 2^-20 for the angles, whose differences are then exact, as the stated bound assumes.
template <class Real>
HostLeptons<Real> random_leptons(std::vector<Index> const& counts, std::uint64_t seed = 1) {
  HostLeptons<Real> leptons;
  std::inclusive_scan(counts.begin(), counts.end(), std::back_inserter(leptons.offsets));
  Index const size = leptons.offsets.back();
  leptons.pt = random_values<Real>(size, 10, 100, seed);
  leptons.eta = random_values<Real>(size, -3, 3, seed + 1);
  leptons.phi = random_values<Real>(size, -4, 7, seed + 2);
  for (auto* angles : {&leptons.eta, &leptons.phi}) {
    for (Real& angle : *angles) angle = std::round(angle * Real{0x1p20}) * Real{0x1p-20};
  }
  leptons.charge = random_values<std::int32_t>(size, -1, 1, seed + 3);
  return leptons;
}

template <class Real, class Exec>
Leptons<Real, Exec> upload(OnBackend<Exec> const& on, HostLeptons<Real> const& host) {
  return {on.to_device(host.offsets), on.to_device(host.pt, 1), on.to_device(host.eta), on.to_device(host.phi, 3),
          on.to_device(host.charge)};
}

template <class Real, class Exec>
HostPairs analyse(OnBackend<Exec> const& on, HostLeptons<Real> const& leptons, LeptonCuts const& cuts) {
  auto const pairs = dilepton(on.exec(), upload(on, leptons), {.cuts = cuts});
  return {on.to_host(pairs.event), on.to_host(pairs.mass)};
}

testing::AssertionResult agree(HostPairs const& found, HostPairs const& expected) {
  if (found.event != expected.event || found.mass.size() != expected.mass.size()) {
    return testing::AssertionFailure() << found.event.size() << " events, not the " << expected.event.size()
                                       << " expected";
  }
  for (std::size_t i = 0; i < found.mass.size(); ++i) {
    if (std::abs(found.mass[i] - expected.mass[i]) <= dilepton_tolerance * expected.mass[i]) continue;
    return testing::AssertionFailure() << "event " << found.event[i] << ": " << found.mass[i] << ", not "
                                       << expected.mass[i];
  }
  return testing::AssertionSuccess();
}

template <class Real, class Exec>
void check_random_events(OnBackend<Exec> const& on) {
  std::size_t pairs = 0;
  for (Index const events : {1, 2, 255, 256, 257, 1024, 20'011}) {
    for (Index const most : {3, 20, 70}) {
      auto const leptons = random_leptons<Real>(random_values<Index>(events, 0, most, events + most), events);
      for (LeptonCuts const cuts : {electron_cuts, muon_cuts, LeptonCuts{95.1}, LeptonCuts{60, 0.7, true}}) {
        auto const expected = reference_pairs(leptons, cuts);
        ASSERT_TRUE(agree(analyse(on, leptons, cuts), expected)) << events << " events of up to " << most;
        pairs += expected.event.size();
      }
    }
  }
  EXPECT_GT(pairs, 10'000U);
}

THRESHER_SUITE(Dilepton);

TYPED_TEST(Dilepton, MatchesTheReferenceInDouble) { check_random_events<double>(*this); }

TYPED_TEST(Dilepton, MatchesTheReferenceInFloat) { check_random_events<float>(*this); }

TYPED_TEST(Dilepton, GivesKnownMasses) {
  constexpr double pi = std::numbers::pi;
  HostLeptons<double> const leptons{
      {0, 2, 4, 6}, {45, 45, 50, 200, 64, 100}, {0, 0, 1, 1, 0, 1e-9}, {0, pi, 2, 2, 1, 1}};
  EXPECT_TRUE(agree(analyse(*this, leptons, {}), {{0, 1, 2}, {90, 0, 80e-9}}));
}

TYPED_TEST(Dilepton, TakesNoEventsAndEmptyLists) {
  for (Events const& offsets : {Events{}, Events{0}, Events(1000, 0)}) {
    EXPECT_TRUE(agree(analyse(*this, HostLeptons<double>{offsets}, muon_cuts), {}));
  }
  auto const leptons = random_leptons<float>({0, 0, 2, 0, 2, 0});
  EXPECT_EQ(analyse(*this, leptons, {}).event, (Events{2, 4}));
}

TYPED_TEST(Dilepton, IgnoresContentOutsideTheOffsets) {
  auto leptons = random_leptons<double>({100});
  leptons.offsets = {37, 39, 40, 42};
  EXPECT_EQ(analyse(*this, leptons, {}).event, (Events{0, 2}));
  leptons.offsets = {37, 38};
  EXPECT_EQ(analyse(*this, leptons, {}).event, Events{});
}

TYPED_TEST(Dilepton, FindsPairsInListsOfThousands) {
  auto counts = random_values<Index>(600, 0, 4);
  for (Index const event : {0, 5, 255, 256, 599}) counts[event] = 40'000 + event;
  auto leptons = random_leptons<float>(counts);
  auto const plant = [&](Index event, Events const& places) {
    for (Index const place : places) leptons.pt[leptons.offsets[event] + place] = 500;
  };
  plant(0, {0, 39'999});
  plant(5, {100, 20'000, 39'000});
  plant(255, {30'000});
  plant(256, {16'383, 16'384});
  plant(599, {40'597, 40'598});
  auto const found = analyse(*this, leptons, {.min_pt = 100});
  EXPECT_EQ(found.event, (Events{0, 256, 599}));
  EXPECT_TRUE(agree(found, reference_pairs(leptons, {.min_pt = 100})));
  EXPECT_TRUE(agree(analyse(*this, leptons, muon_cuts), reference_pairs(leptons, muon_cuts)));
}

TYPED_TEST(Dilepton, ComparesStrictlyAndInDouble) {
  // Each event has one sure lepton, and one on trial. 2.4f lies above 2.4, and 20.1f above 20.1.
  auto const passes = [&](float pt, float eta, LeptonCuts const& cuts) {
    return !analyse(*this, HostLeptons<float>{{0, 2}, {90, pt}, {0, eta}, {0, 1}}, cuts).event.empty();
  };
  EXPECT_FALSE(passes(20, 0, muon_cuts));
  EXPECT_TRUE(passes(std::nextafter(20.0F, 21.0F), 0, muon_cuts));
  EXPECT_FALSE(passes(30, -2.4F, muon_cuts));
  EXPECT_TRUE(passes(30, std::nextafter(2.4F, 0.0F), muon_cuts));
  EXPECT_TRUE(passes(20.1F, 0, {.min_pt = 20.1}));
  EXPECT_TRUE(passes(30, 2.1F, {.max_abs_eta = 2.1}));  // 2.1f lies below 2.1
  EXPECT_FALSE(passes(30, 2.5F, {.max_abs_eta = 2.5}));
  EXPECT_FALSE(passes(NAN, 0, muon_cuts));
  EXPECT_FALSE(passes(30, NAN, muon_cuts));
  EXPECT_TRUE(passes(50, NAN, electron_cuts));
  EXPECT_TRUE(passes(-5, 0, {.min_pt = -1e300}));
  EXPECT_TRUE(passes(30, 3e38F, {.max_abs_eta = 1e300}));
}

TYPED_TEST(Dilepton, GivesForFloatsWhatTheirWidenedValuesGive) {
  auto const narrow = random_leptons<float>(random_values<Index>(5000, 0, 5));
  auto const widen = [](std::vector<float> const& values) { return std::vector<double>(values.begin(), values.end()); };
  HostLeptons<double> const wide{narrow.offsets, widen(narrow.pt), widen(narrow.eta), widen(narrow.phi)};
  EXPECT_EQ(analyse(*this, narrow, muon_cuts).mass, analyse(*this, wide, muon_cuts).mass);
}

TYPED_TEST(Dilepton, ReportsTheFirstEventWithBadOffsets) {
  auto const good = random_leptons<double>(Events(3000, 20));
  auto const refuses = [&](Index position, Index value, std::string const& event) {
    auto bad = good;
    bad.offsets[position] = value;
    return throws<std::invalid_argument>([&] { analyse(*this, bad, muon_cuts); }, {"event " + event + " ", "60000"});
  };
  EXPECT_TRUE(refuses(0, -1, "0"));
  EXPECT_TRUE(refuses(700, 5, "699"));
  EXPECT_TRUE(refuses(1024, std::numeric_limits<Index>::max(), "1023"));
  EXPECT_TRUE(refuses(1024, std::numeric_limits<Index>::min(), "1023"));
  EXPECT_TRUE(refuses(2048, 60'000, "2048"));
  EXPECT_TRUE(refuses(3000, 60'001, "2999"));
}

TYPED_TEST(Dilepton, RefusesWrongArgumentsBeforeAnyLaunch) {
  auto const good = upload(*this, random_leptons<double>({2, 2}));
  DileptonPlan<TypeParam> plan(this->exec(), 2);
  EXPECT_TRUE(throws<std::logic_error>([&] { plan.collect(); }, {"submit"}));
  auto const longer = upload(*this, random_leptons<double>({2, 2, 1}));
  ToolLog const log;
  auto const refuses = [&](Leptons<double, TypeParam> const& leptons, DileptonOptions const& options,
                           char const* word) {
    return throws<std::invalid_argument>([&] { plan.submit(this->exec(), leptons, options); }, {word});
  };
  EXPECT_TRUE(refuses({good.offsets, good.pt, longer.eta, good.phi}, {}, "eta has 5 values, but pt has 4"));
  EXPECT_TRUE(refuses({good.offsets, good.pt, good.eta}, {}, "phi has 0"));
  EXPECT_TRUE(refuses({good.offsets, good.pt, good.eta, good.phi}, {{.opposite_charge = true}}, "charge has 0"));
  EXPECT_TRUE(refuses(good, {{.min_pt = NAN}}, "min_pt"));
  EXPECT_TRUE(refuses(good, {{.max_abs_eta = -1}}, "max_abs_eta is -1"));
  EXPECT_TRUE(refuses(good, {.first_event = -2}, "first_event is -2"));
  EXPECT_TRUE(refuses(longer, {}, "capacity is 2"));
  EXPECT_TRUE(ToolLog::kernels.empty());
}

TYPED_TEST(Dilepton, APlanRunsAgainWithoutAllocatingEvenAfterAnError) {
  auto const host = random_leptons<double>(random_values<Index>(9000, 0, 6));
  auto const leptons = upload(*this, host);
  auto bad = leptons;
  bad.offsets = this->to_device(Events{4, 3});
  DileptonPlan<TypeParam> first(this->exec(), 10'000);
  first.submit(this->exec(), bad, {});
  EXPECT_THROW(first.collect(), std::invalid_argument);

  auto plan = std::move(first);
  constexpr Index far = Index{1} << 40;
  ToolLog const log;
  plan.submit(this->exec(), leptons, {.cuts = muon_cuts, .first_event = far});
  auto const pairs = plan.collect();
  EXPECT_EQ(ToolLog::allocations, std::vector<std::string>{});
  EXPECT_EQ(ToolLog::kernels, (std::vector<std::string>{"thresher::dilepton::select", "thresher::dilepton::scan",
                                                        "thresher::dilepton::gather"}));
  auto expected = reference_pairs(host, muon_cuts);
  for (Index& event : expected.event) event += far;
  EXPECT_TRUE(agree({this->to_host(pairs.event), this->to_host(pairs.mass)}, expected));
}

// On the host the columns are untouched pages, but for their end.
TYPED_TEST(Dilepton, ReachesObjectsBeyond32Bits) {
  constexpr Index start = (Index{1} << 32) - 3;
  auto const small = random_leptons<float>({2, 2, 1, 2});
  Vector<float, TypeParam> column;
  try {
    column = allocate<float>(this->exec(), "test", start + 7);
  } catch (std::exception const&) {
    GTEST_SKIP() << "16 GiB of address space cannot be had";
  }
  Kokkos::deep_copy(this->exec(), slice(column, start - 64, start), 1.0F);
  auto const values = this->to_device(std::vector<float>{1, 2, 2.5, 1.5, 1, 3, 0.5});
  Kokkos::deep_copy(this->exec(), slice(column, start, start + 7), values);
  Events offsets = small.offsets;
  for (Index& offset : offsets) offset += start;

  auto const pairs =
      dilepton(this->exec(), Leptons<float, TypeParam>{this->to_device(offsets), column, column, column}, {});
  auto const same = this->to_host(values);
  EXPECT_TRUE(agree({this->to_host(pairs.event), this->to_host(pairs.mass)},
                    reference_pairs(HostLeptons<float>{small.offsets, same, same, same}, {})));
}

TYPED_TEST(Dilepton, AgreesWithOpenMPInOneProcess) {
  if constexpr (!is_gpu<TypeParam>) GTEST_SKIP() << "this is OpenMP";
  auto leptons = random_leptons<double>(random_values<Index>(300'000, 0, 8));
  leptons.eta = random_values<double>(leptons.offsets.back(), -3, 3, 7);
  leptons.phi = random_values<double>(leptons.offsets.back(), -4, 7, 8);
  for (LeptonCuts const cuts : {electron_cuts, muon_cuts}) {
    EXPECT_TRUE(agree(analyse(*this, leptons, cuts), analyse(OnHost(), leptons, cuts)));
  }
}

}  // namespace
}  // namespace thresher::tests
