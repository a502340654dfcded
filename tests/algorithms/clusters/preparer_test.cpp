// The kernels that unpack and convert frames are held against liblz4 and against plain loops.

#include "support/backends.hpp"

#include <thresher/clusters/preparer.hpp>

#include <lz4.h>
#include <lz4hc.h>

#include <bit>
#include <cstring>

namespace thresher::tests {
namespace {

using ByteString = std::vector<std::byte>;

template <class T>
ByteString bytes_in(std::vector<T> const& values) {
  auto const bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// Has noise, runs and repeats, so that LZ4 uses literals and matches of all lengths.
ByteString varied_bytes(std::size_t size, std::mt19937& random) {
  ByteString bytes(size);
  for (std::size_t i = 0; i < size;) {
    std::size_t const period = random() % 3 == 0 ? size : 1 + random() % 70;
    for (std::size_t const end = std::min<std::size_t>(size, i + 1 + random() % 900); i < end; ++i)
      bytes[i] = i < period ? static_cast<std::byte>(random()) : bytes[i - period];
  }
  return bytes;
}

/// Row r has bit r of each number, one bit at a time.
ByteString from_bit_rows(ByteString const& rows, std::size_t width) {
  std::size_t const count = rows.size() / width;
  ByteString numbers(rows.size());
  for (std::size_t bit = 0; bit < 8 * rows.size(); ++bit)
    numbers[bit % count * width + bit / count / 8] |= (rows[bit / 8] >> bit % 8 & std::byte{1}) << bit / count % 8;
  return numbers;
}

ByteString compressed(ByteString const& rows, bool hard) {
  auto const size = static_cast<int>(rows.size());
  ByteString packed(LZ4_compressBound(size));
  auto const* const from = reinterpret_cast<char const*>(rows.data());
  auto* const to = reinterpret_cast<char*>(packed.data());
  packed.resize(hard ? LZ4_compress_HC(from, to, size, LZ4_compressBound(size), 9)
                     : LZ4_compress_default(from, to, size, LZ4_compressBound(size)));
  return packed;
}

/// Builds one frame of a single row from blocks.
struct PackedRow {
  void add(ByteString const& packed, ByteString const& numbers) {
    blocks.push_back(
        {std::ssize(stored), std::ssize(expected), static_cast<int>(packed.size()), static_cast<int>(numbers.size())});
    stored.insert(stored.end(), packed.begin(), packed.end());
    expected.insert(expected.end(), numbers.begin(), numbers.end());
  }

  StoredBatch finish() {
    stored.resize((stored.size() + 7) / 8 * 8);
    Index const table = std::ssize(stored);
    std::ranges::copy(bytes_in(blocks), std::back_inserter(stored));
    return {1, std::ssize(stored), std::ssize(blocks), table, std::ranges::max(blocks, {}, &PackedBlock::bytes).bytes};
  }

  ByteString stored;
  ByteString expected;
  std::vector<PackedBlock> blocks;
};

template <class Exec>
class Preparing : public OnBackend<Exec> {
 protected:
  /// Returns the prepared frames, and sets `fault`.
  template <class T>
  std::vector<T> prepared(StoredForm const& form, StoredBatch const& batch, ByteString const& stored) {
    auto const input = this->to_device(stored);
    preparer.expect(form);
    Array const frames = preparer.prepare(batch, input.data());
    fault = preparer.fault();
    if (fault && fault->kind == FrameFault::Kind::damaged) return {};
    return this->to_host(Vector<T, Exec>(static_cast<T*>(frames.data), frames.bytes() / sizeof(T)));
  }

  FramePreparer<Exec> preparer{this->exec()};
  std::optional<FrameFault> fault;
};
TYPED_TEST_SUITE(Preparing, Backends, BackendName);

TYPED_TEST(Preparing, UnpacksBlocksOfEveryWidthAndSize) {
  std::mt19937 random(1);
  for (std::size_t const width : {1, 2, 4, 8}) {
    for (std::size_t const largest : {8192, PackedBlock::max_bytes}) {
      PackedRow row;
      for (int block = 0; block < 12; ++block) {
        std::size_t const groups = block == 0 ? largest / 8 / width : 1 + random() % (largest / 8 / width >> block % 7);
        ByteString const rows = varied_bytes(8 * width * groups, random);
        row.add(compressed(rows, block % 2 == 0), from_bit_rows(rows, width));
        // The last few numbers of a chunk are not packed, and put the next out of alignment.
        if (ByteString const rest = varied_bytes(width * (block % 8), random); !rest.empty()) row.add(rest, rest);
      }
      StoredBatch const batch = row.finish();
      StoredForm const form{{width == 8 ? NumberType::Kind::real : NumberType::Kind::unsigned_integer, width},
                            1,
                            static_cast<Index>(row.expected.size() / width)};
      auto const expected = this->template prepared<std::byte>(form, {1}, row.expected);
      EXPECT_EQ(this->template prepared<std::byte>(form, batch, row.stored), expected) << width << ", " << largest;
      EXPECT_FALSE(this->fault);
    }
  }
}

TYPED_TEST(Preparing, RefusesADamagedBlockOrAgreesWithLiblz4) {
  std::mt19937 random(2);
  int refused = 0;
  constexpr int trials = 300;
  for (int trial = 0; trial < trials; ++trial) {
    ByteString rows = varied_bytes(2048, random);
    ByteString packed = compressed(rows, false);
    if (trial % 3 == 0) packed.resize(random() % packed.size());
    for (int i = 0; i < trial % 3 * 8; ++i)
      packed[random() % packed.size()] = static_cast<std::byte>(i % 2 == 0 ? 255 : random());
    bool const is_sound =
        LZ4_decompress_safe(reinterpret_cast<char const*>(packed.data()), reinterpret_cast<char*>(rows.data()),
                            static_cast<int>(packed.size()), 2048) == 2048;
    PackedRow row;
    row.add(packed, from_bit_rows(rows, 2));
    StoredBatch const batch = row.finish();
    auto const found =
        this->template prepared<std::byte>({NumberType::of<std::uint16_t>(), 1, 1024}, batch, row.stored);
    if (this->fault) {
      EXPECT_EQ(this->fault->kind, FrameFault::Kind::damaged);
      ++refused;
    } else {
      EXPECT_TRUE(is_sound) << trial;
      EXPECT_EQ(found, row.expected) << trial;
    }
  }
  EXPECT_GT(refused, trials / 3);
  EXPECT_LT(refused, trials);
}

TYPED_TEST(Preparing, CutsTheRegionAndMarksWhatIsAbsent) {
  constexpr Index rows = 5;
  constexpr Index cols = 4500;
  auto samples = random_values<std::int16_t>(2 * rows * cols, -3, 3);
  auto const is_padding = [](Index i) { return i >= 2 * cols - 100 && i < 2 * cols + 156; };
  auto const is_listed = [](Index i) { return i / 8 == 4000; };
  for (Index i = 0; i < std::ssize(samples); ++i) {
    // 256 in a row are padding, and 255 are not.
    if (is_padding(i) || (i > 7 * cols && i < 7 * cols + 256)) samples[i] = -1;
  }
  samples[2 * cols - 101] = samples[2 * cols + 156] = samples[7 * cols] = samples[7 * cols + 256] = 0;
  ByteString stored = bytes_in(samples);
  for (std::size_t i = 0; i < stored.size(); i += 2) std::swap(stored[i], stored[i + 1]);
  Index const absent_at = std::ssize(stored);
  stored.resize(absent_at + samples.size() / 8);
  stored[absent_at + 4000] = std::byte{0xFF};

  std::vector<std::uint32_t> expected;
  for (Index i = 0; i < std::ssize(samples); ++i) {
    if (Index const row = i / cols % rows; row < 1 || row >= 4 || i % cols < 3 || i % cols >= cols - 2) continue;
    expected.push_back(is_padding(i) || is_listed(i) ? ~0U
                                                     : std::bit_cast<std::uint32_t>(static_cast<float>(samples[i])));
  }
  StoredForm const form{{NumberType::Kind::signed_integer, 2, true}, rows, cols, 1, 3, 3, cols - 5};
  EXPECT_EQ(this->template prepared<std::uint32_t>(form, {.frames = 2, .absent_at = absent_at}, stored), expected);
}

TYPED_TEST(Preparing, FindsTheFirstIntegerThatWouldChange) {
  auto const first_fault = [&]<class T>(T value) {
    std::vector<T> samples(2 * 3 * 700, 1 << 24);
    samples[3 * 700 + 801] = samples.back() = value;
    this->template prepared<std::byte>({NumberType::of<T>(), 3, 700}, {2}, bytes_in(samples));
    return this->fault ? this->fault->frame * 10000 + this->fault->sample : -1;
  };
  EXPECT_EQ(first_fault((1 << 24) + 1), 10801);
  EXPECT_EQ(first_fault((1 << 24) + 2), -1);
  EXPECT_EQ(first_fault(std::numeric_limits<std::int32_t>::max()), 10801);
  EXPECT_EQ(first_fault(std::numeric_limits<std::int32_t>::min()), -1);
  EXPECT_EQ(first_fault(std::numeric_limits<std::int64_t>::max()), 10801);
  EXPECT_EQ(first_fault((std::int64_t{1} << 60) + 1), 10801);
  EXPECT_EQ(first_fault(std::uint64_t{1} << 32), 10801);
  EXPECT_EQ(first_fault((std::uint64_t{1} << 32) - 2), -1);
}

TYPED_TEST(Preparing, FindsAGainSwitchUnlessItIsMaskedOrAbsent) {
  std::vector<std::uint16_t> samples(3 * 2 * 300, (1 << 14) - 1);
  samples[5] = 0xFFFF;
  samples[600 + 7] = 1 << 14;
  samples[1200 + 310] = 0xC123;
  StoredForm form{.type = NumberType::of<std::uint16_t>(), .rows = 2, .cols = 300, .refuse_switched = true};
  form.mask.resize(600);
  for (Index const expected : {607, 1510, -1}) {
    EXPECT_EQ(this->template prepared<std::uint16_t>(form, {3}, bytes_in(samples)), samples);
    EXPECT_EQ(this->fault ? this->fault->frame * 600 + this->fault->sample : -1, expected);
    if (expected >= 0) form.mask[expected % 600] = 1;
  }
}

}  // namespace
}  // namespace thresher::tests
