#include "algorithms/clusters/reference.hpp"
#include "clusters/joined_clusters.hpp"
#include "support/backends.hpp"
#include "support/tool_log.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/memory.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

using Words = std::vector<std::uint16_t>;
constexpr int darks = 20;

/// Noise on an uneven pedestal. One pixel in `rarity` gets a signal: often a faint one, sometimes a negative one.
Words make_frames(ClusterOptions const& options, int count, int rarity, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> noise(0, 10);
  int const pixels = options.rows * options.cols;
  Words frames(count * pixels);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    double const signal = rarity > 0 && engine() % rarity == 0 ? static_cast<double>(engine() % 400) - 100 : 0;
    frames[i] = static_cast<std::uint16_t>(1000 + i % pixels * 37 % 500 + noise(engine) + signal);
  }
  return frames;
}

template <class Exec>
class Harness {
 public:
  Harness(OnBackend<Exec> const& on, ClusterOptions const& options, detail::LaunchLimit limit = {})
      : on_(on), options_(options), finder(on.exec(), options, limit) {}

  template <class Sample>
  Frames<Sample, Exec> upload(std::vector<Sample> const& samples) {
    auto const flat = on_.to_device(samples);
    Index const frames = std::ssize(samples) / options_.rows / options_.cols;
    Kokkos::View<Sample***, Kokkos::LayoutRight, typename Exec::memory_space> const stack("test::frames", frames,
                                                                                          options_.rows, options_.cols);
    if (frames > 0) Kokkos::deep_copy(Vector<Sample, Exec>(stack.data(), stack.size()), flat);
    Kokkos::fence();
    return stack;
  }

  template <class Sample>
  Harness& with_darks(std::vector<Sample> const& samples) {
    auto const stack = upload(samples);
    finder.add_darks(stack);
    on_.exec().fence();
    return *this;
  }

  template <class Payload>
  void append(Found& all, Clusters<Exec, Payload> const& clusters) const {
    auto const offsets = on_.to_host(clusters.offsets);
    for (std::size_t f = 1; f < offsets.size(); ++f) all.offsets.push_back(std::ssize(all.x) + offsets[f]);
    std::ranges::copy(on_.to_host(clusters.x), std::back_inserter(all.x));
    std::ranges::copy(on_.to_host(clusters.y), std::back_inserter(all.y));
    std::ranges::copy(on_.to_host(Vector<Payload, Exec>(clusters.data.data(), clusters.data.size())),
                      std::back_inserter(all.data));
  }

  template <class Payload = std::int32_t, class Sample>
  Found find(std::vector<Sample> const& samples, Found all = {}) {
    append(all, finder.template find<Payload>(upload(samples)));
    return all;
  }

 private:
  OnBackend<Exec> const& on_;
  ClusterOptions options_;

 public:
  ClusterFinder<Exec> finder;
};

void expect_same(Found const& found, Found const& expected) {
  ASSERT_EQ(found.offsets, expected.offsets);
  EXPECT_EQ(found.x, expected.x);
  EXPECT_EQ(found.y, expected.y);
  EXPECT_TRUE(found.data == expected.data);
}

template <class Payload = std::int32_t>
Found stored_as(Found found) {
  for (double& value : found.data)
    value = static_cast<Payload>(std::is_integral_v<Payload> ? std::round(value) : value);
  return found;
}

template <class Payload = std::int32_t, class Exec, class Sample>
Found check_definition(OnBackend<Exec> const& on, ClusterOptions const& options, std::vector<Sample> const& dark,
                       std::vector<Sample> const& lit) {
  ReferenceFinder reference(options);
  reference.add_darks(dark);
  Found expected = reference.find(lit);
  Harness harness(on, options);
  expect_same(harness.with_darks(dark).template find<Payload>(lit), stored_as<Payload>(expected));
  Pedestal const pedestal = harness.finder.pedestal();
  for (std::size_t p = 0; p < reference.s.size() && options.mask.empty(); ++p) {
    if (pedestal.sum[p] == reference.s[p] && std::abs(pedestal.squares[p] / reference.q[p] - 1) < 1e-14) continue;
    ADD_FAILURE() << "the pedestal differs at pixel " << p;
    break;
  }
  return expected;
}

THRESHER_SUITE(ClusterFinding);

TYPED_TEST(ClusterFinding, FollowTheDefinitionAtEverySizeShapeAndInterval) {
  std::vector<std::pair<int, int>> const shapes{{1, 1}, {1, 300}, {130, 2}, {37, 61}, {110, 125}};
  std::mt19937 engine(1);
  for (int size = 3; size <= 9; ++size) {
    for (auto const& [rows, cols] : shapes) {
      ClusterOptions const options{.rows = rows,
                                   .cols = cols,
                                   .size = size,
                                   .sigma = 3,
                                   .pedestal_frames = darks,
                                   .pedestal_interval = rows > 100 ? 1 : std::array{1, 2, 3, 7, 40}[engine() % 5],
                                   .fixed_noise = engine() % 3 == 0};
      SCOPED_TRACE(testing::Message() << size << ": " << rows << " x " << cols << ", interval "
                                      << options.pedestal_interval);
      auto const found = check_definition(*this, options, make_frames(options, darks + size % 2 * 5, 0, 1),
                                          make_frames(options, cols > 100 ? 13 : 45, 25 * size, 2));
      EXPECT_TRUE(rows * cols == 1 || !found.x.empty());
    }
  }
}

TYPED_TEST(ClusterFinding, TakeAnySampleAndPayloadWithAMaskAndAGain) {
  ClusterOptions options{.rows = 33, .cols = 70, .size = 4, .pedestal_frames = darks};
  auto const dark = make_frames(options, darks, 0, 1);
  auto const lit = make_frames(options, 20, 60, 2);
  auto const shifted = [](Words const& words, auto offset) {
    std::vector<decltype(offset)> samples(words.size());
    std::ranges::transform(words, samples.begin(), [&](std::uint16_t word) { return offset + word; });
    return samples;
  };
  check_definition<std::int16_t>(*this, options, shifted(dark, 100'000U), shifted(lit, 100'000U));
  auto floats = shifted(lit, -1200.25F);
  for (std::size_t i = 0; i < floats.size(); i += 97) floats[i] = i % 2 == 0 ? NAN : INFINITY;
  check_definition<float>(*this, options, shifted(dark, -1200.25F), floats);

  options.gain = random_values<double>(33 * 70, -3, -0.5);
  options.mask.resize(33 * 70);
  for (std::size_t p = 0; p < options.mask.size(); p += 11) {
    options.mask[p] = 1;
    options.gain[p] = 0;
  }
  check_definition(*this, options, dark, lit);
}

TYPED_TEST(ClusterFinding, GiveEveryPixelOfATiedFrameAndNoneOfAnEmptyOne) {
  ClusterOptions const options{.rows = 90, .cols = 100, .size = 5, .pedestal_frames = 1000};
  Words flat(9000);
  std::iota(flat.begin(), flat.end(), 4000);
  Harness harness(*this, options);
  for (int round = 0; round < 10; ++round) {
    Words dark;
    for (int f = 0; f < 100; ++f) dark.insert(dark.end(), flat.begin(), flat.end());
    harness.with_darks(dark);
  }
  Words lit = flat;
  for (std::uint16_t const word : flat) lit.push_back(word + 7);
  lit.insert(lit.end(), flat.begin(), flat.end());
  Found const found = harness.find(lit);
  ASSERT_EQ(found.offsets, (std::vector<Index>{0, 0, 9000, 9000}));
  EXPECT_EQ(std::pair(found.x.back(), found.y.back()), (std::pair<std::uint16_t, std::uint16_t>(99, 89)));
  EXPECT_EQ(std::vector(found.data.begin() + 10, found.data.begin() + 15), (std::vector<double>{0, 0, 7, 7, 7}));
  EXPECT_EQ(harness.finder.hit_map(), std::vector<Index>(9000, 1));
  EXPECT_EQ(harness.finder.spectrum().counts[17], 86 * 96);
  EXPECT_EQ(harness.find(Words{}).offsets, std::vector<Index>{0});
}

TYPED_TEST(ClusterFinding, RoundHalvesAwayFromZeroAndRefuseToOverflow) {
  Harness harness(*this, {.rows = 1, .cols = 3, .sigma = 1, .pedestal_frames = 2});
  harness.with_darks(Words{10, 10, 10, 11, 11, 11});
  EXPECT_EQ(harness.find(Words{8, 13, 11}).data, (std::vector<double>{0, 0, 0, -3, 3, 1, 0, 0, 0}));
  EXPECT_EQ(harness.template find<std::int16_t>(Words{10, 32777, 10}).data.at(4), 32767);
  EXPECT_TRUE(
      throws<std::overflow_error>([&] { harness.template find<std::int16_t>(Words{10, 32778, 10}); }, {"int16"}));
}

template <class Exec>
Found in_batches(OnBackend<Exec> const& on, ClusterOptions const& options, Words const& dark, Words const& lit,
                 Index batch) {
  Harness harness(on, options);
  auto const frames = harness.with_darks(dark).upload(lit);
  std::array<ClusterBatch<Exec>, 2> batches{ClusterBatch<Exec>(harness.finder, batch),
                                            ClusterBatch<Exec>(harness.finder, batch)};
  Found all;
  Index const count = detail::divide_up(thresher::length(frames), batch);
  for (Index b = 0; b <= count; ++b) {
    auto const range = Kokkos::pair(b * batch, std::min((b + 1) * batch, thresher::length(frames)));
    if (b < count) harness.finder.submit(Kokkos::subview(frames, range, Kokkos::ALL, Kokkos::ALL), batches[b % 2]);
    if (b > 0) harness.append(all, harness.finder.collect(batches[(b - 1) % 2]));
  }
  auto const spectrum = harness.finder.spectrum();
  EXPECT_EQ(std::reduce(spectrum.counts.begin(), spectrum.counts.end()) + spectrum.underflow, std::ssize(all.x));
  return all;
}

TYPED_TEST(ClusterFinding, AreTheSameForAnyBatchLaunchAndBackendAndAfterResuming) {
  for (Precision const state : {Precision::float64, Precision::float32}) {
    for (auto const& [size, interval, fixed] : {std::tuple{3, 1, false}, {9, 1, true}, {3, 32, true}, {6, 5, false}}) {
      ClusterOptions const options{.rows = 70,
                                   .cols = 130,
                                   .size = size,
                                   .sigma = 3,
                                   .pedestal_frames = darks,
                                   .pedestal_interval = interval,
                                   .fixed_noise = fixed,
                                   .state = state};
      auto const dark = make_frames(options, darks + 2, 0, 1);
      auto const lit = make_frames(options, 41, 200, 2);
      Found const expected = in_batches(OnHost(), options, dark, lit, 41);
      for (Index const batch : {1, 7, 64}) expect_same(in_batches(*this, options, dark, lit, batch), expected);

      Harness first(*this, options);
      auto const split = lit.begin() + 13 * 70 * 130;
      Found const start = first.with_darks(dark).find(Words(lit.begin(), split));
      Harness second(*this, options, {.frames = 1});
      second.finder.restore(first.finder.pedestal());
      expect_same(second.find(Words(split, lit.end()), start), expected);
    }
  }
}

TYPED_TEST(ClusterFinding, AreJoinedFromArraysHoweverWrongTheGuessOfTheirNumber) {
  ClusterOptions const options{.rows = 20, .cols = 30, .pedestal_frames = darks};
  auto const dark = make_frames(options, darks, 0, 1);
  Harness harness(*this, options);
  AnyClusterBatch<TypeParam> batch(harness.finder, 3, NumberType::of<std::int16_t>());
  // The frames grow brighter, and then in the second round fainter. That round also shows that `reset` forgets all.
  for (auto const& rarities : {std::array{0, 300, 20}, std::array{20, 0, 0}}) {
    Words lit;
    for (int const rarity : rarities) std::ranges::copy(make_frames(options, 7, rarity, 2), std::back_inserter(lit));
    Harness fresh(*this, options);
    Found const expected = fresh.with_darks(dark).find(lit);
    harness.finder.reset();
    auto const frames = harness.with_darks(dark).upload(lit);
    detail::JoinedClusters<TypeParam, std::int16_t> joined(this->exec(), 3, 21, 2 * std::ssize(lit));
    for (Index first = 0; first < 21; first += 3) {
      auto* const start = const_cast<std::uint16_t*>(frames.data()) + first * 20 * 30;
      harness.finder.submit({start, NumberType::of<std::uint16_t>(), {3, 20, 30}}, batch);
      joined.append(harness.finder.collect(batch));
    }
    auto const [offsets, x, y, data] = joined.finish();
    EXPECT_EQ(this->to_host(offsets), expected.offsets);
    EXPECT_TRUE(std::ranges::equal(this->to_host(x), expected.x));
    EXPECT_TRUE(std::ranges::equal(this->to_host(y), expected.y));
    EXPECT_TRUE(
        std::ranges::equal(this->to_host(Vector<std::int16_t, TypeParam>(data.data(), data.size())), expected.data));
    EXPECT_EQ(harness.finder.hit_map(), fresh.finder.hit_map());
    EXPECT_EQ(harness.finder.frames_since_quiet(), fresh.finder.frames_since_quiet());
    EXPECT_EQ(harness.finder.spectrum().counts, fresh.finder.spectrum().counts);
  }
}

TYPED_TEST(ClusterFinding, WithAFloatStateAreNearlyThoseOfADoubleOne) {
  ClusterOptions options{.rows = 40, .cols = 50, .pedestal_frames = 200};
  auto dark = make_frames(options, 200, 0, 1);
  auto lit = make_frames(options, 100, 80, 2);
  for (Words* const frames : {&dark, &lit}) std::ranges::for_each(*frames, [](std::uint16_t& word) { word += 60'000; });
  Harness exact(*this, options);
  options.state = Precision::float32;
  Harness narrow(*this, options);
  Found const expected = exact.with_darks(dark).find(lit);
  EXPECT_EQ(narrow.with_darks(dark).find(lit).x, expected.x);
  exact.finder.restore(narrow.finder.pedestal());
  EXPECT_NEAR(exact.finder.pedestal().noise()[7], narrow.finder.pedestal().noise()[7], 1e-6);
  EXPECT_NEAR(exact.finder.pedestal().mean()[7], 60'999.5 + 7 * 37, 3);
}

TYPED_TEST(ClusterFinding, ComeThroughAPixelMap) {
  ClusterOptions options{.rows = 21, .cols = 34, .pedestal_frames = darks};
  auto const dark = make_frames(options, darks, 0, 1);
  auto lit = make_frames(options, 15, 50, 2);
  Found const expected = Harness(*this, options).with_darks(dark).find(lit);
  options.pixel_map.resize(21 * 34);
  std::iota(options.pixel_map.begin(), options.pixel_map.end(), 0);
  std::shuffle(options.pixel_map.begin(), options.pixel_map.end(), std::mt19937(1));
  auto const scrambled = [&](Words const& frames) {
    Words stored(frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) stored[i - i % 714 + options.pixel_map[i % 714]] = frames[i];
    return stored;
  };
  lit = scrambled(lit);
  expect_same(Harness(*this, options).with_darks(scrambled(dark)).find(lit), expected);
  std::vector<float> as_floats(lit.begin(), lit.end());
  std::fill_n(lit.begin() + 2000, 100, 0xFFFF);
  std::fill_n(as_floats.begin() + 2000, 100, NAN);
  expect_same(Harness(*this, options).with_darks(scrambled(dark)).find(lit),
              Harness(*this, options).with_darks(scrambled(dark)).find(as_floats));
}

TYPED_TEST(ClusterFinding, CalibrateSwitchedPixelsAndKeepThemOutOfThePedestal) {
  for (Precision const state : {Precision::float64, Precision::float32}) {
    Harness harness(*this, {.rows = 1,
                            .cols = 4,
                            .pedestal_frames = 2,
                            .state = state,
                            .gain_stages = {{NAN, 0, 0, 0, 9000, 9000, 9000, 9000, 8000, 8000, 8000, 8000},
                                            {40, 40, 40, 40, -2, -2, -2, -2, -0.1, -0.1, -0.1, -0.1}}});
    harness.with_darks(Words{99, 99, 99, 99, 101, 101, 101, 0x4000 + 101});
    Found const found = harness.find(Words{0x4000 + 8000, 0xC000 + 7000, 500, 0xC000, 100, 0x4000 + 9000, 100, 100});
    EXPECT_EQ(found.offsets, (std::vector<Index>{0, 1, 1}));
    EXPECT_EQ(found.data, (std::vector<double>{0, 0, 0, 500, 10000, 10, 0, 0, 0}));
    EXPECT_EQ(harness.finder.frames_since_quiet(), (std::vector<Index>{0, 2, 0, 0}));
    EXPECT_TRUE(std::isnan(harness.finder.pedestal().mean()[3]));
  }
}

TYPED_TEST(ClusterFinding, TakePaddingForNoMeasurementButSaturatedPixelsForOne) {
  for (auto const& [size, interval] : {std::pair{3, 1}, {9, 1}, {4, 5}}) {
    ClusterOptions const options{
        .rows = 70, .cols = 130, .size = size, .pedestal_frames = darks, .pedestal_interval = interval};
    auto const dark = make_frames(options, darks, 0, 1);
    auto lit = make_frames(options, 12, 200, 2);
    std::vector<float> as_floats(lit.begin(), lit.end());
    std::mt19937 engine(3);
    // Every other row has a stretch of samples with every bit set. Those of 8 or more are padding.
    for (int row = 0; row < 12 * 70; row += 2) {
      int const length = std::array{1, 7, 8, 9, 130}[engine() % 5];
      int const first = row * 130 + static_cast<int>(engine() % 3) * (130 - length) / 2;
      std::fill_n(lit.begin() + first, length, 0xFFFF);
      std::fill_n(as_floats.begin() + first, length, length < 8 ? 65535 : NAN);
    }
    ReferenceFinder reference(options);
    reference.add_darks(dark);
    Found const expected = stored_as(reference.find(as_floats));
    EXPECT_GT(std::ranges::max(expected.data), 60'000);
    expect_same(Harness(*this, options).with_darks(dark).find(lit), expected);

    std::vector<std::uint32_t> wide(lit.size());
    std::ranges::transform(as_floats, wide.begin(),
                           [](float x) { return std::isnan(x) ? ~0U : static_cast<std::uint32_t>(x); });
    expect_same(Harness(*this, options).with_darks(dark).find(wide), expected);
  }
}

TYPED_TEST(ClusterFinding, LeaveOutDarksThatNeverArrivedHoweverTheyAreBatched) {
  ClusterOptions options{.rows = 130, .cols = 131, .pedestal_frames = 4};
  std::ptrdiff_t const pixels = 130 * 131;
  Words const dark = make_frames(options, 6, 0, 1);
  for (Precision const state : {Precision::float64, Precision::float32}) {
    options.state = state;
    Pedestal const expected = Harness(*this, options).with_darks(dark).finder.pedestal();
    Words all;
    auto next = dark.begin();
    for (char const kind : std::string_view("00F000d0dFddd0dF")) {
      all.insert(all.end(), pixels, kind == 'F' ? 0xFFFF : 0);
      if (kind == 'd') std::copy_n(std::exchange(next, next + pixels), pixels, all.end() - pixels);
    }
    for (std::ptrdiff_t const batch : {1, 4, 16}) {
      Harness harness(*this, options);
      for (auto first = all.begin(); first != all.end(); first += batch * pixels)
        harness.with_darks(Words(first, first + batch * pixels));
      EXPECT_EQ(harness.finder.pedestal().sum, expected.sum);
      EXPECT_EQ(harness.finder.pedestal().squares, expected.squares);
    }
  }
}

TYPED_TEST(ClusterFinding, KeepTheEmptyDarksOfADetectorThatCounts) {
  Harness harness(*this, {.rows = 1, .cols = 3, .pedestal_frames = 4});
  harness.with_darks(Words{0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0});
  EXPECT_EQ(harness.finder.pedestal().mean(), (std::vector<double>{0, 0.5, 0}));
}

TYPED_TEST(ClusterFinding, MakeAPixelsPedestalFromTheDarksThatHaveIt) {
  Harness harness(*this, {.rows = 1, .cols = 3, .pedestal_frames = 4, .fixed_noise = true});
  harness.with_darks(std::vector<float>{10, 10, 10, 10, NAN, NAN, 10, 13, INFINITY, 10, 16, 10});
  Pedestal const pedestal = harness.finder.pedestal();
  EXPECT_DOUBLE_EQ(pedestal.mean()[1], 13);
  EXPECT_NEAR(pedestal.noise()[1], std::sqrt(6), 1e-12);
  EXPECT_NEAR(pedestal.held_variance[1], 6, 1e-12);
  EXPECT_TRUE(std::isnan(pedestal.mean()[2]));
}

TYPED_TEST(ClusterFinding, AllocateNothingInABatchThatIsLargeEnough) {
  ClusterOptions const options{.rows = 40, .cols = 50, .pedestal_frames = darks};
  Harness harness(*this, options);
  auto const frames = harness.with_darks(make_frames(options, darks, 0, 1)).upload(make_frames(options, 9, 200, 2));
  ClusterBatch<TypeParam> batch(harness.finder, 9);
  ToolLog const log;
  harness.finder.submit(frames, batch);
  EXPECT_GT(harness.finder.collect(batch).x.size(), 0U);
  EXPECT_TRUE(ToolLog::allocations.empty());
  for (std::string const& label : ToolLog::kernels) EXPECT_TRUE(label.starts_with("thresher::clusters::")) << label;
  this->exec().fence();
}

TYPED_TEST(ClusterFinding, RefuseWhatMakesNoSense) {
  auto const refused = [&](ClusterOptions const& options, char const* words) {
    return throws<std::invalid_argument>([&] { Harness(*this, options); }, {words});
  };
  EXPECT_TRUE(refused({.rows = 2, .cols = 2, .size = 2}, "size is 2"));
  EXPECT_TRUE(refused({.rows = 0, .cols = 2}, "rows is 0"));
  EXPECT_TRUE(refused({.rows = 2, .cols = 2, .sigma = NAN}, "sigma is nan"));
  EXPECT_TRUE(refused({.rows = 2, .cols = 2, .mask = {1}}, "mask has 1"));
  EXPECT_TRUE(refused({.rows = 1, .cols = 2, .gain = {1, 0}}, "row 0, column 1"));
  EXPECT_TRUE(refused({.rows = 1, .cols = 2, .pixel_map = {0, -1}}, "entry -1"));

  Harness harness(*this, {.rows = 1, .cols = 2, .pedestal_frames = 2});
  Harness other(*this, {.rows = 2, .cols = 1, .pedestal_frames = 1, .pixel_map = {0, 2}});
  ClusterBatch<TypeParam> batch(harness.finder, 1);
  auto const one = harness.upload(Words{1, 1});
  EXPECT_TRUE(throws([&] { harness.with_darks(Words{1, 1}).find(Words{1, 1}); }, {"1 darks", "pedestal_frames is 2"}));
  harness.with_darks(Words{1, 1});
  EXPECT_TRUE(throws([&] { harness.finder.find(other.upload(Words{1, 1})); }, {"2 x 1", "1 x 2"}));
  EXPECT_TRUE(throws([&] { other.finder.add_darks(one); }, {"pixel map needs 3"}));
  EXPECT_TRUE(throws([&] { other.finder.submit(one, batch); }, {"another finder"}));
  EXPECT_TRUE(throws([&] { other.finder.restore(harness.finder.pedestal()); }, {"1 x 2"}));
  EXPECT_TRUE(throws([&] { harness.finder.submit(harness.upload(Words(4)), batch); }, {"made for 1"}));
  EXPECT_TRUE(
      throws([&] { harness.finder.add_darks(Array{nullptr, NumberType::of<double>(), {1, 1, 2}}); }, {"float64"}));
  EXPECT_TRUE(throws([&] { harness.finder.add_darks(Array{nullptr, NumberType::of<float>(), {1, 2}}); }, {"2 axes"}));
  EXPECT_TRUE(throws([&] { AnyClusterBatch<TypeParam>(harness.finder, 1, NumberType::of<double>()); }, {"float64"}));
  EXPECT_TRUE(throws([&] { harness.finder.collect(batch); }, {"after submit"}));
  harness.finder.submit(one, batch);
  EXPECT_TRUE(throws([&] { harness.finder.submit(one, batch); }, {"must be collected"}));
  harness.finder.collect(batch);
}

}  // namespace
}  // namespace thresher::tests
