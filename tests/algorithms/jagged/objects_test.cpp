#include "algorithms/jagged/lists.hpp"

#include <thresher/jagged/four_vector.hpp>
#include <thresher/jagged/histogram.hpp>
#include <thresher/jagged/objects.hpp>

#include <algorithm>
#include <numeric>

namespace thresher::tests {
namespace {

THRESHER_SUITE(JaggedObjects);

struct Depends {
  double const* column;
  KOKKOS_FUNCTION bool operator()(Index event, Index object) const {
    return column[object] > static_cast<double>(event % 5) - 8;
  }
};

struct EventOf {
  KOKKOS_FUNCTION Index operator()(Index event, Index /*object*/) const { return event; }
};

struct IsThird {
  KOKKOS_FUNCTION bool operator()(Index event) const { return event % 3 == 0; }
};

struct Cycle {
  KOKKOS_FUNCTION Index operator()(Index event) const { return event % 7 - 3; }
};

/// Compares with what `of_event` lists for each event.
template <class Test, class Exec, class OfEvent>
void expect_selection(Test const& test, jagged::Selection<Exec> const& found, OfEvent const& of_event) {
  std::vector<Index> offsets{0};
  std::vector<Index> index;
  for (Index e = 0; e < found.lists().events(); ++e) {
    for (Index const object : of_event(e)) index.push_back(object);
    offsets.push_back(std::ssize(index));
  }
  EXPECT_EQ(test.to_host(found.offsets), offsets);
  EXPECT_EQ(test.to_host(slice(found.index, 0, found.size(test.exec()))), index);
}

std::vector<Index> objects_in(std::vector<Index> const& offsets, Index event, Index shift = 0) {
  std::vector<Index> objects(offsets[event + 1] - offsets[event]);
  std::iota(objects.begin(), objects.end(), offsets[event] + shift);
  return objects;
}

TYPED_TEST(JaggedObjects, AreFilteredSortedAndJoinedAsByPlainLoops) {
  auto const& exec = this->exec();
  for (auto const& sizes : list_shapes(5000)) {
    RandomLists<TypeParam> const a(*this, sizes, 37);
    RandomLists<TypeParam> const b(*this, random_values<Index>(std::ssize(sizes), 0, 3, 2), 0, 2);
    jagged::Workspace<TypeParam> work(exec, a.lists.objects + a.events());
    jagged::Order<TypeParam> const out(exec, a.lists);
    jagged::filter(exec, work, a.lists, Depends{a.column.data()}, out);
    expect_selection(*this, out, [&](Index e) {
      auto objects = objects_in(a.offsets, e);
      std::erase_if(objects, [&](Index object) { return !Depends{a.values.data()}(e, object); });
      return objects;
    });
    auto const gathered = allocate<double>(exec, "test::out", a.lists.objects);
    jagged::gather(exec, out, a.column, gathered);
    auto const kept = this->to_host(slice(gathered, 0, out.size(exec)));
    auto const index = this->to_host(slice(out.index, 0, out.size(exec)));
    for (std::size_t k = 0; k < kept.size(); ++k) ASSERT_EQ(kept[k], a.values[index[k]]);

    jagged::sort(exec, a.lists, ValueOf{a.column.data()}, out);
    expect_selection(*this, out, [&](Index e) {
      auto objects = objects_in(a.offsets, e);
      std::ranges::stable_sort(
          objects, {}, [&](Index object) { return std::isnan(a.values[object]) ? INFINITY : a.values[object]; });
      return objects;
    });

    jagged::Selection<TypeParam> const joined(exec, a.events(), a.lists.objects + b.lists.objects);
    jagged::concatenate(exec, a.lists, b.lists, joined);
    expect_selection(*this, joined, [&](Index e) {
      auto objects = objects_in(a.offsets, e);
      for (Index const object : objects_in(b.offsets, e, a.lists.objects)) objects.push_back(object);
      return objects;
    });
  }
}

TYPED_TEST(JaggedObjects, AreCountedMappedPickedAndTakenAsByPlainLoops) {
  auto const& exec = this->exec();
  for (auto const& sizes : list_shapes(5000)) {
    RandomLists<TypeParam> const a(*this, sizes, 5);
    jagged::check(exec, a.lists);
    jagged::Workspace<TypeParam> work(exec, a.events());
    auto const per_event = allocate<Index>(exec, "test::out", a.events());
    auto const offsets = allocate<Index>(exec, "test::out", a.events() + 1);
    jagged::sizes(exec, a.lists, per_event);
    EXPECT_EQ(this->to_host(per_event), sizes);
    jagged::offsets(exec, work, per_event, offsets);
    EXPECT_TRUE(
        std::ranges::equal(this->to_host(offsets), a.offsets, [](Index found, Index own) { return found == own - 5; }));
    auto const in_place = allocate<Index>(exec, "test::out", a.events() + 1);
    jagged::sizes(exec, a.lists, in_place);
    jagged::offsets(exec, work, slice(in_place, 0, a.events()), in_place);
    EXPECT_EQ(this->to_host(in_place), this->to_host(offsets));

    std::vector<Index> owners(a.lists.objects, -1);
    auto const mapped = this->to_device(owners);
    jagged::map(exec, a.lists, EventOf{}, mapped);
    for (Index e = 0; e < a.events(); ++e) std::fill(&owners[a.offsets[e]], &owners[a.offsets[e + 1]], e);
    EXPECT_EQ(this->to_host(mapped), owners);

    std::iota(owners.begin(), owners.end(), 0);
    jagged::pick(exec, a.lists, Cycle{}, this->to_device(owners), per_event, -9);
    auto const picked = this->to_host(per_event);
    for (Index e = 0; e < a.events(); ++e) {
      Index const object = a.offsets[Cycle{}(e) < 0 ? e + 1 : e] + Cycle{}(e);
      ASSERT_EQ(picked[e], object >= a.offsets[e] && object < a.offsets[e + 1] ? object : -9);
    }

    jagged::Selection<TypeParam> const chosen(exec, 1, a.events());
    jagged::select(exec, work, a.events(), IsThird{}, chosen);
    ASSERT_EQ(chosen.size(exec), (a.events() + 2) / 3);
    jagged::Selection<TypeParam> const taken(exec, chosen.size(exec), a.lists.objects);
    jagged::take(exec, work, a.lists, slice(chosen.index, 0, chosen.size(exec)), taken);
    expect_selection(*this, taken, [&](Index k) { return objects_in(a.offsets, 3 * k); });
  }
}

TYPED_TEST(JaggedObjects, RefuseWhatDoesNotFit) {
  auto const& exec = this->exec();
  RandomLists<TypeParam> const a(*this, {2, 3}, 0);
  jagged::Workspace<TypeParam> small(exec, 4);
  Depends const keep{a.column.data()};
  EXPECT_TRUE(throws([&] { jagged::filter(exec, small, a.lists, keep, jagged::Selection(exec, a.lists)); },
                     {"5 elements", "made for 4"}));
  EXPECT_TRUE(
      throws([&] { jagged::filter(exec, small, a.lists, keep, jagged::Selection(exec, 3, 5)); }, {"3 events, not 2"}));
  EXPECT_TRUE(
      throws([&] { jagged::filter(exec, small, a.lists, keep, jagged::Selection(exec, 2, 4)); }, {"5 are needed"}));
  EXPECT_TRUE(
      throws([&] { jagged::check<TypeParam>(exec, {this->to_device(std::vector<Index>{0, 3, 2}), 5}); }, {"event 1"}));
}

struct FillFrom {
  jagged::Filler fill;
  double const* x;
  double const* y;
  double const* weight;
  KOKKOS_FUNCTION void operator()(Index i) const { fill({x[i], y[i], weight[i]}); }
};

template <class Exec>
jagged::HistogramValues filled(OnBackend<Exec> const& test, jagged::HistogramOptions const& options,
                               std::vector<double> const& x, std::vector<double> const& y,
                               std::vector<double> const& weights) {
  jagged::Histogram<Exec> const histogram(test.exec(), options);
  std::array const columns{test.to_device(x), test.to_device(y), test.to_device(weights)};
  jagged::for_each_event(test.exec(), std::ssize(x),
                         FillFrom{histogram.filler(), columns[0].data(), columns[1].data(), columns[2].data()});
  return histogram.values(test.exec());
}

TYPED_TEST(JaggedObjects, FillHistogramsAsComparingWithTheEdgesWould) {
  RandomLists<TypeParam> const x(*this, {20000}, 0, 1);
  RandomLists<TypeParam> const y(*this, {20000}, 0, 2);
  std::vector<double> weights;
  for (int const w : random_values<int>(20000, -9, 99)) weights.push_back(w * 0x1p-30);
  // The second has too many bins for each thread to have a copy.
  for (std::int64_t const count : {32, 200'000}) {
    jagged::HistogramOptions const options{
        {jagged::Bins::equal(count, -10, -2), jagged::Bins::between({-9, -8.75, -3, -1.5})}, true};
    jagged::HistogramValues expected{std::vector<jagged::Bin>(count * 3), {}, {}, {}};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      auto const place = [&](int axis, double value) {
        return std::ranges::upper_bound(options.axes[axis].edges(), value) - options.axes[axis].edges().begin() - 1;
      };
      Index const row = place(0, x.values[i]);
      Index const column = place(1, y.values[i]);
      jagged::Bin& bin = std::isnan(x.values[i] + y.values[i]) ? expected.nan
                         : row < 0 || column < 0               ? expected.underflow
                         : row == count || column == 3         ? expected.overflow
                                                               : expected.bins[row * 3 + column];
      bin = {bin.entries + 1, bin.weight + weights[i], bin.variance + weights[i] * weights[i]};
    }
    EXPECT_TRUE(filled(*this, options, x.values, y.values, weights) == expected);
  }
}

TYPED_TEST(JaggedObjects, SumWeightsExactlyAndRoundOnce) {
  auto const sum_of = [&](std::vector<double> const& weights, bool weighted = true) {
    std::vector<double> const zeros(weights.size());
    return filled(*this, {{jagged::Bins::equal(1, 0, 1)}, weighted}, zeros, zeros, weights).bins[0].weight;
  };
  EXPECT_EQ(sum_of({1e19, 1e-40, -1e19}), 1e-40);
  EXPECT_EQ(sum_of({1, 0x1p-53}), 1);
  EXPECT_EQ(sum_of({-1, -0x1p-53, -0x1p-200}), -1 - 0x1p-52);
  EXPECT_EQ(sum_of({0.1, -0.1, 0, 1e-300}), 0);
  EXPECT_TRUE(throws([&] { sum_of({1, NAN, 0x1p64}); }, {"refused 2"}));
  EXPECT_TRUE(throws([&] { sum_of({1, 2}, false); }, {"refused 1", "not weighted"}));
}

TEST(FourVectors, GiveBackWhatTheyWereMadeFrom) {
  using jagged::FourVector;
  FourVector const v = FourVector::of(30, -1.5, 3, -5);
  EXPECT_NEAR(v.pt(), 30, 1e-13);
  EXPECT_NEAR(v.eta(), -1.5, 1e-14);
  EXPECT_NEAR(v.phi(), 3, 1e-14);
  EXPECT_NEAR(v.mass(), 5, 1e-11);
  EXPECT_NEAR((FourVector::of(45, 0, 0, 0) + FourVector::of(45, 0, std::numbers::pi, 0)).mass(), 90, 1e-12);
  EXPECT_EQ((FourVector{2, 0, 0, 1}).mass(), 0);
  EXPECT_NEAR(jagged::dphi(3, -3), 6 - 2 * std::numbers::pi, 1e-15);
  EXPECT_NEAR(jagged::dr(1, 20 * std::numbers::pi + 0.4, 0.7, 0), 0.5, 1e-13);
}

}  // namespace
}  // namespace thresher::tests
