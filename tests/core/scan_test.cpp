#include "support/backends.hpp"

#include <thresher/core/detail/compact.hpp>
#include <thresher/core/detail/scan.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

constexpr Index many_tiles = 3'000'017;  // more than a warp looks back over at once

std::vector<Index> sizes() {
  auto all = awkward_sizes;
  all.insert(all.begin() + 3, many_tiles);  // so that later, shorter launches meet its states
  return all;
}

template <class In, class Out, class Exec>
void check_scans(OnBackend<Exec> const& on, In low, In high) {
  detail::ChainStorage<Exec> storage(on.exec(), "test", many_tiles);
  for (Index const size : sizes()) {
    auto const counts = random_values<In>(size, low, high, size);
    std::vector<Out> expected(size + 2, 0);
    std::inclusive_scan(counts.begin(), counts.end(), expected.begin() + 1, std::plus<Out>{}, Out{0});
    expected.back() = 99;
    for (Index const shift : {0, 1}) {
      auto const all = on.to_device(std::vector<Out>(size + 2, 99), shift);
      auto const input = on.to_device(counts);
      detail::exclusive_scan(on.exec(), "test", storage, input, slice(all, 0, size + 1));
      ASSERT_TRUE(on.to_host(all) == expected) << "size " << size << ", shift " << shift;
    }
  }
}

THRESHER_SUITE(Scan);

TYPED_TEST(Scan, WrapsAroundIn32Bits) { check_scans<std::uint32_t, std::uint32_t>(*this, 0, 1'000'000); }

TYPED_TEST(Scan, WidensBeforeAdding) { check_scans<std::int32_t, Index>(*this, -1'000'000'000, 2'000'000'000); }

TYPED_TEST(Scan, RefusesWrongSizes) {
  detail::ChainStorage<TypeParam> storage(this->exec(), "test", 3);
  auto const scan = [&](Index counts, Index offsets) {
    detail::exclusive_scan(this->exec(), "test", storage, this->to_device(std::vector<std::int32_t>(counts)),
                           this->to_device(std::vector<Index>(offsets)));
  };
  EXPECT_TRUE(throws<std::invalid_argument>([&] { scan(3, 3); }, {"need 4 offsets, not 3"}));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { scan(4, 5); }, {"4 elements", "made for 3"}));
}

/// Looks only at the last two digits, so that the rest can tell a value's place.
struct Below {
  int limit;
  KOKKOS_FUNCTION bool operator()(int value) const { return value % 100 < limit; }
};

THRESHER_SUITE(Compact);

TYPED_TEST(Compact, KeepsTheOrderWhetherNoneSomeOrAllPass) {
  detail::ChainStorage<TypeParam> storage(this->exec(), "test", many_tiles);
  for (Index const size : sizes()) {
    auto values = random_values<int>(size, 0, 99);
    for (int i = 0; i < size; ++i) values[i] += 100 * i;
    auto const input = this->to_device(values);
    for (int const limit : {0, 1, 50, 100}) {
      std::vector<int> expected;
      std::ranges::copy_if(values, std::back_inserter(expected), Below{limit});
      auto const kept = this->to_device(std::vector<int>(size + 1, -1));
      auto const count = this->to_device(std::vector<Index>{-1});
      detail::compact(this->exec(), "test", storage, input.data(), size, Below{limit}, kept.data(), count.data());
      ASSERT_EQ(this->to_host(count).front(), std::ssize(expected));
      expected.resize(size + 1, -1);
      ASSERT_TRUE(this->to_host(kept) == expected) << "size " << size << ", limit " << limit;
    }
  }
}

}  // namespace
}  // namespace thresher::tests
