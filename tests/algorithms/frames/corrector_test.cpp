// The stages that take whole frames are held against sorting, flood filling and plain sums.

#include "support/backends.hpp"

#include <thresher/clusters/components.hpp>
#include <thresher/frames/corrector.hpp>

#include <map>
#include <numeric>

namespace thresher::tests {
namespace {

constexpr int stage_rows = 37;
constexpr int stage_cols = 70;
constexpr int stage_pixels = stage_rows * stage_cols;
constexpr int stage_frames = 19;

/// Has samples of all three stages, of the stage that does not exist, and padding.
std::vector<std::uint16_t> staged_samples() {
  auto samples = random_values<std::uint16_t>(stage_frames * stage_pixels, 1000, 1100);
  std::mt19937 engine(1);
  for (std::uint16_t& sample : samples) sample |= engine() % 8 == 0 ? engine() % 4 << 14 : 0;
  // Frames of few switches take another way on a CPU.
  for (std::size_t i = 9 * stage_pixels; i < samples.size(); ++i) samples[i] &= engine() % 6 == 0 ? 0xFFFF : 0x3FFF;
  std::fill_n(samples.end() - 9, 9, 0xFFFF);
  std::fill_n(samples.begin() + 5 * stage_cols, stage_cols + 3, 0xFFFF);
  return samples;
}

int plain_stage(std::uint16_t sample) { return sample >> 14 == 3 ? 2 : sample >> 14 == 1 ? 1 : 0; }

/// Returns the common mode of each pixel of a frame whose unused samples are NaN.
std::vector<float> plain_common_mode(std::vector<float> const& signal, CommonMode block) {
  auto const block_of = [&](int p) {
    return std::pair(block.rows == 0 ? 0 : p / stage_cols / block.rows,
                     block.cols == 0 ? 0 : p % stage_cols / block.cols);
  };
  std::map<std::pair<int, int>, std::vector<float>> used;
  for (int p = 0; p < stage_pixels; ++p) {
    if (!std::isnan(signal[p])) used[block_of(p)].push_back(signal[p]);
  }
  for (auto& [place, values] : used) std::ranges::sort(values);
  std::vector<float> modes(stage_pixels);
  for (int p = 0; p < stage_pixels; ++p) {
    if (auto const& values = used[block_of(p)]; values.size() >= 8) modes[p] = values[(values.size() - 1) / 2];
  }
  return modes;
}

/// Holds x, y, size and energy.
using PlainComponent = std::tuple<int, int, int, double>;

void flood_fill(std::span<float const> frame, ComponentOptions const& options, std::vector<PlainComponent>& found) {
  std::vector<bool> is_left(frame.size());
  for (int p = 0; p < stage_pixels; ++p)
    is_left[p] = std::isfinite(frame[p]) && frame[p] > options.join_sigma * options.noise[p];
  for (int start = 0; start < stage_pixels; ++start) {
    if (!is_left[start]) continue;
    is_left[start] = false;
    std::vector<int> members{start};
    for (std::size_t i = 0; i < 9 * members.size(); ++i) {
      int const row = members[i / 9] / stage_cols + static_cast<int>(i % 9 / 3) - 1;
      int const col = members[i / 9] % stage_cols + static_cast<int>(i % 3) - 1;
      if (row < 0 || row >= stage_rows || col < 0 || col >= stage_cols || !is_left[row * stage_cols + col]) continue;
      is_left[members.emplace_back(row * stage_cols + col)] = false;
    }
    if (std::ranges::none_of(members, [&](int p) { return frame[p] > options.seed_sigma * options.noise[p]; }))
      continue;
    std::ranges::sort(members);
    int const top = *std::ranges::max_element(members, {}, [&](int p) { return frame[p]; });
    double const energy =
        std::accumulate(members.begin(), members.end(), 0.0, [&](double sum, int p) { return sum + frame[p]; });
    found.emplace_back(top % stage_cols, top / stage_cols, members.size(), energy);
  }
}

THRESHER_SUITE(FrameStages);

TYPED_TEST(FrameStages, CorrectionFollowsStagesMapsAndTheMedianOfEachBlock) {
  auto const samples = staged_samples();
  auto const stored = this->to_device(samples);
  Array const frames{stored.data(), NumberType::of<std::uint16_t>(), {stage_frames, stage_rows, stage_cols}};
  auto const energies = allocate<float>(this->exec(), "test::energies", frames.size());
  auto const raw = allocate<std::uint16_t>(this->exec(), "test::raw", frames.size());
  Correction correction{stage_rows, stage_cols, random_values(3 * stage_pixels, 1000.0, 1100.0),
                        random_values(3 * stage_pixels, 1.0, 40.0, 2)};
  correction.pedestal[7] = NAN;
  for (char const* const mode : {"", "row", "column", "frame", "9x32"}) {
    if (*mode != 0) correction.common_mode = CommonMode::parse(mode);
    for (int p = 0; *mode == '9' && p < stage_pixels; ++p) correction.pixel_map.push_back(p * 11 % stage_pixels);
    FrameCorrector<TypeParam> corrector(this->exec(), correction);
    corrector.correct(frames, energies);
    corrector.remove_common_mode(frames, {raw.data(), frames.type, frames.shape});
    auto const found = this->to_host(energies);
    auto const found_raw = this->to_host(raw);
    for (int first = 0; first < std::ssize(samples); first += stage_pixels) {
      auto const place = [&](int p) { return first + (correction.pixel_map.empty() ? p : correction.pixel_map[p]); };
      auto const plane = [&](int p) { return plain_stage(samples[place(p)]) * stage_pixels; };
      auto const signal = [&](int p) {
        return samples[place(p)] == 0xFFFF ? NAN
                                           : static_cast<float>(samples[place(p)] & 0x3FFF) -
                                                 static_cast<float>(correction.pedestal[plane(p) + p]);
      };
      std::vector<float> modes(stage_pixels);
      for (int p = 0; *mode != 0 && p < stage_pixels; ++p) modes[p] = plane(p) == 0 ? signal(p) : NAN;
      modes = plain_common_mode(modes, correction.common_mode.value_or(CommonMode{}));
      for (int p = 0; p < stage_pixels; ++p) {
        float const expected =
            (signal(p) - (plane(p) == 0 ? modes[p] : 0)) / static_cast<float>(correction.gain[plane(p) + p]);
        ASSERT_TRUE(found[first + p] == expected || (std::isnan(found[first + p]) && std::isnan(expected)))
            << mode << p;
        ASSERT_EQ(found_raw[place(p)], samples[place(p)] - (samples[place(p)] >> 14 == 0 ? std::rint(modes[p]) : 0));
      }
    }
  }
  EXPECT_TRUE(throws([] { CommonMode::parse("3x"); }, {"'3x'"}));
  correction.common_mode = {2, 3};
  EXPECT_TRUE(throws([&] { correction.check(); }, {"at least 8"}));
}

TYPED_TEST(FrameStages, DarksAreAveragedByStage) {
  auto const samples = staged_samples();
  auto const darks = this->to_device(samples);
  StageAverager<TypeParam> averager(this->exec(), stage_rows, stage_cols);
  for (int twice = 0; twice < 2; ++twice)
    averager.add({darks.data(), NumberType::of<std::uint16_t>(), {stage_frames, stage_rows, stage_cols}});
  StagePedestals const found = averager.pedestals();
  std::vector<std::vector<double>> values(3 * stage_pixels);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (samples[i] != 0xFFFF)
      values[plain_stage(samples[i]) * stage_pixels + i % stage_pixels].push_back(samples[i] & 0x3FFF);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(found.samples[i], 2 * std::ssize(values[i]));
    ASSERT_EQ(std::isnan(found.mean[i]), values[i].empty());
    if (values[i].empty()) continue;
    auto const count = static_cast<double>(values[i].size());
    double const mean = std::reduce(values[i].begin(), values[i].end()) / count;
    double squares = 0;
    for (double const value : values[i]) squares += (value - mean) * (value - mean);
    ASSERT_EQ(found.mean[i], mean);
    ASSERT_NEAR(found.noise[i], std::sqrt(squares / count), 1e-6);
  }
}

TYPED_TEST(FrameStages, ComponentsAreThoseOfAFloodFillAtAnyOccupancy) {
  ComponentOptions options{stage_rows, stage_cols, random_values(stage_pixels, 9.0, 11.0)};
  options.noise[100] = NAN;
  ComponentFinder<TypeParam> finder(this->exec(), options);
  // From empty frames, through the threshold of percolation, to a single component.
  for (int const lowest : {-3000, -300, -30, -10, 60}) {
    auto const whole = random_values(stage_frames * stage_pixels, lowest, 60 + lowest / 100);
    std::vector<float> values(whole.begin(), whole.end());
    values[5] = INFINITY;
    values[9] = NAN;
    std::vector<PlainComponent> expected;
    std::vector<Index> offsets{0};
    for (int f = 0; f < stage_frames; ++f) {
      flood_fill(std::span(values).subspan(f * stage_pixels, stage_pixels), options, expected);
      offsets.push_back(std::ssize(expected));
    }
    auto const frames = this->to_device(values);
    Index const count = finder.search({frames.data(), NumberType::of<float>(), {stage_frames, stage_rows, stage_cols}});
    ASSERT_EQ(count, offsets.back());
    EXPECT_EQ(count == 0, lowest == -3000);
    auto const each = [&](auto type) { return this->to_device(std::vector<decltype(type)>(count)); };
    Components<TypeParam> const out{this->to_device(std::vector<Index>(offsets.size())),
                                    each(std::uint16_t{}),
                                    each(std::uint16_t{}),
                                    each(std::int32_t{}),
                                    each(double{}),
                                    each(float{})};
    finder.copy_to(out);
    EXPECT_EQ(this->to_host(out.offsets), offsets);
    auto const [x, y, size, energy] =
        std::tuple(this->to_host(out.x), this->to_host(out.y), this->to_host(out.size), this->to_host(out.energy));
    for (Index i = 0; i < count; ++i) ASSERT_EQ(PlainComponent(x[i], y[i], size[i], energy[i]), expected[i]);
  }
}

}  // namespace
}  // namespace thresher::tests
