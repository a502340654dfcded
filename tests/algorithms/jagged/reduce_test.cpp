#include "algorithms/jagged/lists.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/jagged/reduce.hpp>

namespace thresher::tests {
namespace {

THRESHER_SUITE(JaggedReductions);

/// Tells its arguments apart, and sums without rounding.
struct Mix {
  double const* first;
  double const* second;
  KOKKOS_FUNCTION double operator()(Index event, Index a) const { return first[a] + static_cast<double>(event % 2); }
  KOKKOS_FUNCTION double operator()(Index event, Index a, Index b) const { return (*this)(event, a) - 2 * second[b]; }
  KOKKOS_FUNCTION double operator()(Index event, Index a, Index b, Index c) const {
    return (*this)(event, a, b) * first[c];
  }
};

struct IsLow {
  Mix mix;
  template <class... Objects>
  KOKKOS_FUNCTION bool operator()(Objects... objects) const {
    return mix(objects...) < -5;
  }
};

struct Finite {
  Mix mix;
  double scale;
  template <class... Objects>
  KOKKOS_FUNCTION double operator()(Objects... objects) const {
    return mix(objects...) < 1e9 ? mix(objects...) * scale : 0;
  }
};

template <class Result, class Exec, class Combinations, class Op, class Value>
std::vector<Result> reduced(OnBackend<Exec> const& test, Combinations const& combinations, Op const& op,
                            Value const& value) {
  jagged::Workspace<Exec> work(test.exec(), 0);
  auto const out = allocate<Result>(test.exec(), "test::out", combinations.events);
  for (int run = 0; run < 2; ++run) jagged::reduce(test.exec(), work, combinations, op, value, out);
  return to_host(test.exec(), out);
}

/// `each` calls its second argument with every combination of the event, in order.
template <int N, class Exec, class Combinations, class Each>
void expect_sum_and_best(OnBackend<Exec> const& test, Combinations const& combinations, Mix on_device, Mix on_host,
                         Each const& each) {
  auto const sums = reduced<double>(test, combinations, jagged::Sum(), Finite{on_device, 1});
  auto const bests = reduced<jagged::Best<N>>(test, combinations, jagged::ArgMin(), on_device);
  for (Index e = 0; e < combinations.events; ++e) {
    double sum = 0;
    double least = INFINITY;
    std::vector<Index> best(N, -1);
    each(e, [&](auto... objects) {
      sum += Finite{on_host, 1}(e, objects...);
      if (on_host(e, objects...) < least) best = {objects...};
      least = std::min(least, on_host(e, objects...));
    });
    ASSERT_EQ(sums[e], sum) << "event " << e;
    ASSERT_EQ(std::vector(bests[e].object, bests[e].object + N), best) << "event " << e;
    ASSERT_TRUE(bests[e].found() ? bests[e].value == least : std::isnan(bests[e].value));
  }
}

TYPED_TEST(JaggedReductions, OfObjectsAreThoseOfPlainLoops) {
  for (auto const& sizes : list_shapes(200'000)) {
    RandomLists<TypeParam> const a(*this, sizes, 3);
    auto const all = objects(a.lists);
    Mix const mix{a.column.data(), nullptr};
    Mix const on_host{a.values.data(), nullptr};
    expect_sum_and_best<1>(*this, all, mix, on_host, [&](Index e, auto const& visit) {
      for (Index i = a.offsets[e]; i < a.offsets[e + 1]; ++i) visit(i);
    });
    auto const counts = reduced<Index>(*this, all, jagged::Count(), IsLow{mix});
    auto const anys = reduced<char>(*this, all, jagged::Any(), IsLow{mix});
    auto const alls = reduced<char>(*this, all, jagged::All(), IsLow{mix});
    auto const mins = reduced<double>(*this, all, jagged::Min(), mix);
    auto const maxs = reduced<double>(*this, all, jagged::Max(), mix);
    auto const bests = reduced<jagged::Best<1>>(*this, all, jagged::ArgMax(), mix);
    for (Index e = 0; e < a.events(); ++e) {
      Index count = 0;
      Index best = -1;
      double least = INFINITY;
      double most = -INFINITY;
      for (Index i = a.offsets[e]; i < a.offsets[e + 1]; ++i) {
        count += IsLow{on_host}(e, i) ? 1 : 0;
        best = on_host(e, i) > most ? i : best;
        least = std::min(least, on_host(e, i));
        most = std::max(most, on_host(e, i));
      }
      ASSERT_EQ(std::tuple(counts[e], anys[e] != 0, alls[e] != 0, mins[e], maxs[e], bests[e].object[0]),
                std::tuple(count, count > 0, count == sizes[e], least, most, best));
    }
  }
}

TYPED_TEST(JaggedReductions, OfCombinationsAreThoseOfPlainLoops) {
  for (auto const& sizes : list_shapes(600)) {
    RandomLists<TypeParam> const a(*this, sizes, 3);
    RandomLists<TypeParam> const b(*this, sizes, 0, 2);
    expect_sum_and_best<2>(*this, pairs(a.lists), {a.column.data(), a.column.data()},
                           {a.values.data(), a.values.data()}, [&](Index e, auto const& visit) {
                             for (Index i = a.offsets[e]; i < a.offsets[e + 1]; ++i) {
                               for (Index j = i + 1; j < a.offsets[e + 1]; ++j) visit(i, j);
                             }
                           });
    expect_sum_and_best<2>(*this, cross(a.lists, b.lists), {a.column.data(), b.column.data()},
                           {a.values.data(), b.values.data()}, [&](Index e, auto const& visit) {
                             for (Index i = a.offsets[e]; i < a.offsets[e + 1]; ++i) {
                               for (Index j = b.offsets[e]; j < b.offsets[e + 1]; ++j) visit(i, j);
                             }
                           });
  }
  for (auto const& sizes : list_shapes(110)) {
    RandomLists<TypeParam> const a(*this, sizes, 3);
    expect_sum_and_best<3>(*this, triples(a.lists), {a.column.data(), a.column.data()},
                           {a.values.data(), a.values.data()}, [&](Index e, auto const& visit) {
                             for (Index i = a.offsets[e]; i < a.offsets[e + 1]; ++i) {
                               for (Index j = i + 1; j < a.offsets[e + 1]; ++j) {
                                 for (Index k = j + 1; k < a.offsets[e + 1]; ++k) visit(i, j, k);
                               }
                             }
                           });
  }
}

TYPED_TEST(JaggedReductions, SumTheSameWhateverTheNeighboursAndTheRoomForPieces) {
  RandomLists<TypeParam> const a(*this, {5, 700, 40, 0, 400}, 0);
  Finite const rounds{{a.column.data(), a.column.data()}, 0.1};
  auto const together = reduced<double>(*this, pairs(a.lists), jagged::Sum(), rounds);
  jagged::Workspace<TypeParam> full(this->exec(), 0);
  auto const used = this->to_device(std::vector<unsigned long long>{detail::Pieces::capacity});
  Kokkos::deep_copy(this->exec(), Vector<unsigned long long, TypeParam>(full.pieces.pieces().used, 1), used);
  Kokkos::deep_copy(this->exec(), Vector<Index, TypeParam>(full.pieces.pieces().jobs, detail::Pieces::capacity), -1);
  jagged::Lists<TypeParam> const later{slice(a.lists.offsets, 2, 6), a.lists.objects};
  auto const out = allocate<double>(this->exec(), "test::out", 3);
  jagged::reduce(this->exec(), full, pairs(later), jagged::Sum(), rounds, out);
  EXPECT_EQ(this->to_host(out), std::vector(together.begin() + 2, together.end()));
}

}  // namespace
}  // namespace thresher::tests
