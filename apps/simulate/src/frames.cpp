#include <thresher/core/check.hpp>
#include <thresher/core/philox.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/result_file.hpp>
#include <thresher/simulate/frames.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace thresher::jobs {
namespace {

constexpr int reach = 2;  // pixels beyond which a cloud leaves nothing

enum Purpose : std::uint8_t { pedestals, dark_noise, noise, photons };

std::uint64_t stream_of(Purpose purpose, std::int64_t frame) {
  return static_cast<std::uint64_t>(frame) << 2 | purpose;
}

/// Returns each pixel's share of a cloud at `position`, from `reach` pixels before the one that holds it.
std::array<double, 2 * reach + 1> shares(double position, double cloud) {
  auto const below = [&](int edge) {
    return std::erf((std::floor(position) + edge - position) / (cloud * std::numbers::sqrt2)) / 2;
  };
  std::array<double, 2 * reach + 1> result{};
  for (int i = -reach; i <= reach; ++i) result[i + reach] = below(i + 1) - below(i);
  return result;
}

/// Simulates the frames of a detector, each of which depends only on the seed and its number.
class Detector {
 public:
  explicit Detector(SimulateFramesOptions const& options)
      : options_(options), pedestal_(options.rows * options.cols), gain_(pedestal_.size()) {
    for (std::size_t p = 0; p < pedestal_.size(); ++p) {
      auto const bits = philox(options.seed, stream_of(pedestals, 0), p);
      pedestal_[p] = 4000 + 1000 * 0x1p-32F * static_cast<float>(bits.words[0]);
      gain_[p] = 1 + options.gain_spread * (2 * unit_double(bits.words[2], bits.words[3]) - 1);
    }
  }

  std::vector<double> const& gain() const { return gain_; }

  /// A dark has no photons. Positions count from the frame's corner, in pixels.
  void expose(std::int64_t frame, bool dark, std::span<std::uint16_t> out, std::span<float> x,
              std::span<float> y) const {
    std::vector<float> signal = noise_in(stream_of(dark ? dark_noise : noise, frame), pedestal_.size(), options_.noise);
    if (options_.common_mode > 0) {
      // The pedestals use only the first of their streams.
      auto const offsets =
          noise_in(stream_of(pedestals, 2 * frame + (dark ? 1 : 2)), options_.rows, options_.common_mode);
      for (std::size_t p = 0; p < out.size(); ++p) signal[p] += offsets[p / options_.cols];
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      auto const bits = philox(options_.seed, stream_of(photons, frame), i);
      x[i] = static_cast<float>(static_cast<double>(options_.cols) * unit_double(bits.words[0], bits.words[1]));
      y[i] = static_cast<float>(static_cast<double>(options_.rows) * unit_double(bits.words[2], bits.words[3]));
      deposit(x[i], y[i], signal);
    }
    auto const drift = static_cast<float>(dark ? 0 : options_.drift * static_cast<double>(frame));
    for (std::size_t p = 0; p < out.size(); ++p) {
      out[p] = static_cast<std::uint16_t>(std::clamp(pedestal_[p] + drift + signal[p] + 0.5F, 0.0F, 65535.0F));
    }
  }

 private:
  std::vector<float> noise_in(std::uint64_t stream, std::size_t count, double deviation) const {
    std::vector<float> values(count + 3);
    for (std::size_t p = 0; p < count; p += 4) {
      auto const bits = philox(options_.seed, stream, p / 4);
      for (int k : {0, 2}) {
        float const tail = (static_cast<float>(bits.words[k]) + 0.5F) * 0x1p-32F;
        float const radius = static_cast<float>(deviation) * std::sqrt(-2 * std::log(tail));
        float const angle = static_cast<float>(bits.words[k + 1]) * 0x1p-31F * std::numbers::pi_v<float>;
        values[p + k] = radius * std::cos(angle);
        values[p + k + 1] = radius * std::sin(angle);
      }
    }
    return values;
  }

  void deposit(double x, double y, std::vector<float>& signal) const {
    auto const across = shares(x, options_.cloud);
    auto const down = shares(y, options_.cloud);
    for (int i = 0; i <= 2 * reach; ++i) {
      for (int j = 0; j <= 2 * reach; ++j) {
        std::int64_t const row = static_cast<std::int64_t>(y) + i - reach;
        std::int64_t const col = static_cast<std::int64_t>(x) + j - reach;
        if (row < 0 || row >= options_.rows || col < 0 || col >= options_.cols) continue;
        std::int64_t const p = row * options_.cols + col;
        signal[p] += static_cast<float>(options_.signal * down[i] * across[j] * gain_[p]);
      }
    }
  }

  SimulateFramesOptions const& options_;
  std::vector<float> pedestal_;
  std::vector<double> gain_;
};

}  // namespace

std::int64_t simulate_frames(SimulateFramesOptions const& options, Callbacks const& callbacks) {
  require(std::min(options.rows, options.cols) >= 1 && std::max(options.rows, options.cols) <= options.max_side,
          "simulate: frames of ", options.rows, " x ", options.cols);
  std::int64_t const pixels = options.rows * options.cols;
  std::int64_t const per_frame = std::llround(options.occupancy * static_cast<double>(pixels));
  Detector const detector(options);
  ResultFile file(options.output, "host");
  io::hdf5::Writer& writer = file.writer();
  for (char const* const name : {"/truth/x", "/truth/y"})
    writer.reserve(name, NumberType::of<float>(), options.frames, {per_frame});
  writer.dataset("/truth/gain", detector.gain(), {options.cols});

  for (bool const dark : {true, false}) {
    std::string const path = dark ? "/entry/dark/data" : "/entry/data/data";
    std::int64_t const frames = dark ? options.darks : options.frames;
    std::int64_t const count = dark ? 0 : per_frame;
    writer.reserve(path, NumberType::of<std::uint16_t>(), frames, {options.rows, options.cols});
    std::int64_t const most = std::clamp<std::int64_t>((32 << 20) / pixels, 1, 8 * engine::available_cores());
    for (std::int64_t first = 0; first < frames; first += most) {
      callbacks.report(first + (dark ? 0 : options.darks), options.darks + options.frames);
      std::int64_t const block = std::min(most, frames - first);
      std::vector<std::uint16_t> samples(block * pixels);
      std::vector<float> x(block * count);
      std::vector<float> y(block * count);
#pragma omp parallel for
      for (std::int64_t f = 0; f < block; ++f) {
        detector.expose(first + f, dark, std::span(samples).subspan(f * pixels, pixels),
                        std::span(x).subspan(f * count, count), std::span(y).subspan(f * count, count));
      }
      writer.write<std::uint16_t>(path, first, samples);
      writer.write<float>("/truth/x", first, x);
      writer.write<float>("/truth/y", first, y);
    }
  }
  file.close();
  file.commit();
  return per_frame;
}

}  // namespace thresher::jobs
