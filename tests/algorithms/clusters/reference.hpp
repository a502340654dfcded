#pragma once

// The definition, one pixel at a time, with its divisions and square roots.

#include <thresher/clusters/options.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::tests {

struct Found {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::uint16_t> x{};
  std::vector<std::uint16_t> y{};
  std::vector<double> data{};
};

class ReferenceFinder {
 public:
  explicit ReferenceFinder(ClusterOptions options)
      : o_(std::move(options)), pixels_(o_.rows * o_.cols), s(pixels_), q(pixels_), m_(pixels_), sigma_(pixels_) {}

  template <class Sample>
  void add_darks(std::vector<Sample> const& darks) {
    for (std::size_t i = 0; i < darks.size(); ++i) {
      double const x = darks[i];
      std::size_t const p = i % pixels_;
      bool const initial = static_cast<int>(i / pixels_) < o_.pedestal_frames;
      s[p] += x - (initial ? 0 : s[p] / o_.pedestal_frames);
      q[p] += x * x - (initial ? 0 : q[p] / o_.pedestal_frames);
    }
    refresh(true);
  }

  template <class Sample>
  Found find(std::vector<Sample> const& frames) {
    Found found;
    for (auto frame = frames.begin(); frame != frames.end(); frame += pixels_) {
      if (seen_++ % o_.pedestal_interval == 0) refresh(!o_.fixed_noise);
      search({frame, frame + pixels_}, found);
      found.offsets.push_back(std::ssize(found.x));
    }
    return found;
  }

 private:
  void refresh(bool noise_too) {
    for (int p = 0; p < pixels_; ++p) {
      m_[p] = s[p] / o_.pedestal_frames;
      if (noise_too) sigma_[p] = std::sqrt(std::max(q[p] / o_.pedestal_frames - m_[p] * m_[p], 0.0));
    }
  }

  bool counts(int p) const { return o_.mask.empty() || o_.mask[p] == 0; }

  /// Rows first.
  std::vector<double> window(std::vector<double> const& raw, int p, bool calibrated) const {
    std::vector<double> values(static_cast<std::size_t>(o_.size) * o_.size);
    for (int i = 0; i < o_.size * o_.size; ++i) {
      int const row = p / o_.cols + i / o_.size - o_.size / 2;
      int const col = p % o_.cols + i % o_.size - o_.size / 2;
      int const at = row * o_.cols + col;
      bool const inside =
          row >= 0 && row < o_.rows && col >= 0 && col < o_.cols && counts(at) && std::isfinite(raw[at]);
      if (inside) values[i] = (raw[at] - m_[at]) / (calibrated && !o_.gain.empty() ? o_.gain[at] : 1);
    }
    return values;
  }

  void search(std::vector<double> const& raw, Found& found) {
    for (int p = 0; p < pixels_; ++p) {
      double const limit = o_.sigma * sigma_[p];
      double const v = raw[p] - m_[p];
      if (!counts(p) || !std::isfinite(v) || v < -limit) continue;
      auto const values = window(raw, p, false);
      double const largest = std::max(std::ranges::max(values), 0.0);
      double total = 0;
      for (double const value : values) total += value;
      if (largest <= limit && total <= o_.size * limit) {
        s[p] += raw[p] - s[p] / o_.pedestal_frames;
        q[p] += raw[p] * raw[p] - q[p] / o_.pedestal_frames;
      } else if (v == largest) {
        found.x.push_back(p % o_.cols);
        found.y.push_back(p / o_.cols);
        std::ranges::copy(window(raw, p, true), std::back_inserter(found.data));
      }
    }
  }

  ClusterOptions o_;
  int pixels_;

 public:
  std::vector<double> s;
  std::vector<double> q;

 private:
  std::vector<double> m_;
  std::vector<double> sigma_;
  int seen_ = 0;
};

}  // namespace thresher::tests
