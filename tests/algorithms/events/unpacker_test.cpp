#include "support/backends.hpp"
#include "support/compressed.hpp"

#include <thresher/events/unpacker.hpp>

namespace thresher::tests {
namespace {

THRESHER_SUITE(Unpacking);

using events::StoredEvents;

/// Holds stored events together with their bytes.
struct StoredSample {
  StoredEvents events;
  std::string bytes;

  int add_piece(Codec codec, std::string const& stored, std::size_t size) {
    events.pieces.push_back({codec, std::ssize(bytes), static_cast<int>(stored.size()), static_cast<int>(size)});
    bytes += stored;
    return static_cast<int>(events.pieces.size()) - 1;
  }

  template <class T>
  StoredEvents::Numbers add_numbers(std::vector<T> const& values) {
    std::string const stored(reinterpret_cast<char const*>(values.data()), values.size() * sizeof(T));
    return {add_piece(Codec::none, stored, stored.size()), static_cast<int>(values.size()), NumberType::of<T>()};
  }

  void deliver(StoredEvents::Numbers const& numbers, NumberType wanted) {
    events.values.push_back({numbers, wanted, events.block.place(numbers.count * wanted.bytes)});
  }
};

StoredSample sample_of_bytes(Codec codec, std::string const& stored, std::size_t size) {
  StoredSample sample;
  sample.deliver({sample.add_piece(codec, stored, size), static_cast<int>(size)}, {});
  return sample;
}

/// Returns the first `size_of(place)` bytes of each sample's block, or nothing for those that were declined.
template <class Exec, class SizeOf>
auto unpacked(OnBackend<Exec> const& on, std::vector<StoredSample> const& samples, SizeOf const& size_of) {
  using Unpacker = events::Unpacker<Exec>;
  std::vector<char> all(Unpacker::margin);
  for (StoredSample const& sample : samples) all.insert(all.end(), sample.bytes.begin(), sample.bytes.end());
  all.resize(all.size() + Unpacker::margin);
  auto const stored = on.to_device(all);
  std::vector<typename Unpacker::Input> inputs;
  inputs.reserve(samples.size());
  for (auto const* next = reinterpret_cast<std::byte const*>(stored.data()) + Unpacker::margin;
       auto const& own : samples)
    inputs.push_back({&own.events, std::exchange(next, next + own.bytes.size())});
  Unpacker unpacker;
  unpacker.submit(on.exec(), inputs);
  on.exec().fence();
  std::vector<std::optional<std::string>> blocks(samples.size());
  for (std::size_t s = 0; s < samples.size(); ++s) {
    if (unpacker.block_of(s) == nullptr) continue;
    auto const own =
        on.to_host(Vector<char const, Exec>(reinterpret_cast<char const*>(unpacker.block_of(s)), size_of(s)));
    blocks[s].emplace(own.begin(), own.end());
  }
  return blocks;
}

template <class T, class Exec>
std::optional<std::vector<T>> unpacked_as(OnBackend<Exec> const& on, StoredSample const& sample, std::size_t count) {
  auto const block = unpacked(on, {sample}, [&](std::size_t /*place*/) { return count * sizeof(T); }).front();
  if (!block) return std::nullopt;
  std::vector<T> values(count);
  std::memcpy(values.data(), block->data(), block->size());
  return values;
}

TYPED_TEST(Unpacking, UndoesWhatTheLibrariesCompress) {
  std::vector<StoredSample> samples;
  std::vector<std::string> expected;
  for (unsigned seed = 0; seed < 150; ++seed) {
    auto const codec = static_cast<Codec>(1 + seed % 3);
    auto const& bytes = expected.emplace_back(mixed_runs(seed < 12 ? 300'000 : 1 + seed * seed % 9000, 17 + seed / 3));
    samples.push_back(sample_of_bytes(
        codec, packed_by_library(codec, bytes, static_cast<int>(seed + 2) % 13 / (seed < 12 ? 2 : 1)), bytes.size()));
  }
  auto const found = unpacked(*this, samples, [&](std::size_t s) { return expected[s].size(); });
  for (std::size_t s = 0; s < samples.size(); ++s) EXPECT_TRUE(found[s] == expected[s]) << s;
}

TYPED_TEST(Unpacking, DeclinesDamageOrGivesWhatTheLibrariesDo) {
  constexpr std::size_t size = 3000;
  std::mt19937 engine(1);
  std::vector<StoredSample> samples;
  for (unsigned seed = 0; seed < 30; ++seed) {
    auto const codec = static_cast<Codec>(1 + seed % 3);
    std::string const whole = packed_by_library(codec, mixed_runs(size, seed), 5);
    samples.push_back(sample_of_bytes(codec, whole, size - 1));
    samples.push_back(sample_of_bytes(codec, whole, size + 1));
    samples.push_back(sample_of_bytes(codec, whole.substr(0, 1 + engine() % (whole.size() - 1)), size));
    for (int trial = 0; trial < 30; ++trial) {
      samples.push_back(sample_of_bytes(codec, whole, size));
      char& byte = samples.back().bytes[engine() % (trial % 2 == 0 ? whole.size() : std::min(whole.size(), size / 50))];
      byte = static_cast<char>(byte ^ 1 << engine() % 8);
    }
  }
  auto const found = unpacked(*this, samples, [&](std::size_t s) { return samples[s].events.pieces[0].bytes; });
  EXPECT_GT(std::ranges::count_if(found, std::logical_not{}), 500);
  for (std::size_t s = 0; s < samples.size(); ++s) {
    StoredEvents::Piece const& piece = samples[s].events.pieces[0];
    EXPECT_TRUE(!found[s] || found[s] == unpacked_by_library(piece.codec, samples[s].bytes, piece.bytes)) << s;
  }
}

TYPED_TEST(Unpacking, ConvertsOnlyWhatTheWantedTypeHolds) {
  auto const as = [&]<class To, class From>(To /*type*/, From value) {
    StoredSample sample;
    sample.deliver(sample.add_numbers(std::vector{value}), NumberType::of<To>());
    auto const found = unpacked_as<To>(*this, sample, 1);
    return found ? std::optional(found->front()) : std::nullopt;
  };
  EXPECT_EQ(as(0, std::int8_t{-3}), -3);
  EXPECT_EQ(as(0, -1.0F), -1);
  EXPECT_EQ(as(0.0, 0.1F), 0.1F);
  EXPECT_EQ(as(0.0, ~std::uint64_t{0}), 0x1p64);
  EXPECT_EQ(as(0.0F, std::int16_t{-7}), -7);
  EXPECT_EQ(as(Index{0}, ~0U), 0xFFFF'FFFF);
  EXPECT_FALSE(as(0, ~0U));
  EXPECT_FALSE(as(0, 0.5));
  EXPECT_FALSE(as(0, infinity - infinity));
  EXPECT_FALSE(as(Index{0}, ~std::uint64_t{0}));
  EXPECT_FALSE(as(std::uint64_t{0}, -1));
  EXPECT_FALSE(as(std::uint8_t{0}, 256));
}

TYPED_TEST(Unpacking, MakesOffsetsThatAllLeavesAgreeOn) {
  using Kind = StoredEvents::Sizes::Kind;
  constexpr int events = 5000;
  auto const counts = random_values<int>(events, 0, 9);
  std::vector<Index> expected(events + 1);
  std::partial_sum(counts.begin(), counts.end(), expected.begin() + 1);
  auto const offsets = [&](std::vector<int> const& first, std::vector<Index> const& ends) {
    StoredSample sample;
    sample.events.block.place(8 * (events + 1));
    for (auto const& part :
         {std::vector(first.begin(), first.begin() + 77), std::vector(first.begin() + 77, first.end())})
      sample.events.sizes.push_back({Kind::counts, sample.add_numbers(part), static_cast<int>(part.size())});
    sample.events.sizes.push_back({Kind::ends, sample.add_numbers(std::vector(ends.begin() + 1, ends.end())), events});
    sample.events.lists = {{0, 2, 0, expected.back(), true}, {2, 1, 0, expected.back(), false}};
    return unpacked_as<Index>(*this, sample, events + 1);
  };
  EXPECT_EQ(offsets(counts, expected), expected);
  std::vector<Index> other = expected;
  ++other[4000];
  EXPECT_FALSE(offsets(counts, other));
  // Here both agree, on a list of negative size.
  std::vector<int> negative = counts;
  negative[3999] += 11;
  negative[4000] -= 11;
  other[4000] += 10;
  EXPECT_FALSE(offsets(negative, other));
}

}  // namespace
}  // namespace thresher::tests
