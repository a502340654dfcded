// These kernels fill the spectra of the pixels.

#include "clusters/centres.hpp"
#include "clusters/each.hpp"
#include "clusters/payloads.hpp"

#include <thresher/calibration/pixel_spectra.hpp>
#include <thresher/fitting/fitter.hpp>
#include <thresher/jagged/bins.hpp>

namespace thresher {
namespace {

/// Counts the clusters. On a CPU each thread owns some rows of pixels, which spares it ten atomics a cluster.
template <class Exec>
struct ClusterSpectraKernel {
  static constexpr int threads = detail::tuned<Exec>(256, 1);
  static constexpr int resident = 2;
  struct Shared {};

  detail::Payloads clusters;
  detail::EqualBins bins;
  int rows;
  int cols;
  Index teams;
  double scale;  // that makes charges whole numbers, so that their sums do not depend on the order
  std::uint32_t* counts;
  Index* charges;
  std::uint32_t* leaning_counts;
  Index* leaning_charges;

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(detail::Team<Exec, threads> const& team,
                                                           Shared& /*unused*/) const {
    ClusterSpectraKernel const self = *this;  // which no store can change
    if constexpr (is_gpu<Exec>) {
      Index const i = team.index() * threads + team.rank();
      Index const bin = i < clusters.count ? self.bin_of(i, 0, rows) : -1;
      if (bin >= 0) self.add(i, bin);
    } else {
      self.add_rows(rows * team.index() / teams, rows * (team.index() + 1) / teams);
    }
  }

  /// This finds the bins of many clusters first, so that the waits for their memory overlap.
  KOKKOS_FORCEINLINE_FUNCTION void add_rows(Index begin, Index end) const {
    constexpr int depth = 32;
    for (Index next = 0; next < clusters.count;) {
      Index numbers[depth];
      Index places[depth];
      int count = 0;
      for (; count < depth && next < clusters.count; ++next) {
        Index const bin = bin_of(next, begin, end);
        if (bin < 0) continue;
        detail::prefetch(counts + bin);
        detail::prefetch(charges + charge_words * pixel_of(next));
        detail::prefetch(charges + charge_words * pixel_of(next) + charge_words - 1);
        numbers[count] = next;
        places[count++] = bin;
      }
      for (int k = 0; k < count; ++k) add(numbers[k], places[k]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index pixel_of(Index i) const { return Index{clusters.y[i]} * cols + clusters.x[i]; }

  /// Returns -1 for a cluster outside the bins, or outside the rows from `begin` to `end` - 1.
  KOKKOS_FORCEINLINE_FUNCTION Index bin_of(Index i, Index begin, Index end) const {
    if (clusters.y[i] < begin || clusters.y[i] >= end) return -1;
    int const bin = bins.find(clusters.visit(i, [](auto const& payload) { return payload.sum(); }));
    return bin < 0 ? -1 : pixel_of(i) * bins.count + bin;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(Index i, Index bin) const {
    Index parts[charge_words];
    clusters.visit(i, [&](auto const& payload) {
      detail::repeat<9>([&](int k) {
        double const part = static_cast<double>(payload.at(payload.centre(), k / 3, k % 3)) * scale;
        parts[k] = static_cast<Index>(detail::min(detail::max(part, -0x1p30), 0x1p30));
      });
    });
    count_in(counts + bin, charges + charge_words * pixel_of(i), parts);
    if (leans_away(parts)) count_in(leaning_counts + bin, leaning_charges + charge_words * pixel_of(i), parts);
  }

  /// Says whether a cluster lacks neighbours, which are exactly 0, and leans away from each along a row or a column.
  KOKKOS_FORCEINLINE_FUNCTION static bool leans_away(Index const (&parts)[charge_words]) {
    unsigned missing = 0;
    detail::repeat<9>([&](int k) { missing |= parts[k] == 0 ? 1U << k : 0; });
    auto const behind = [&](int side, unsigned opposite) {
      return static_cast<double>(parts[side]) >= least_lean * static_cast<double>(parts[4]) ? opposite : 0;
    };
    unsigned const harmless =
        behind(7, 0b000'000'111) | behind(1, 0b111'000'000) | behind(5, 0b001'001'001) | behind(3, 0b100'100'100);
    return missing != 0 && (missing & ~harmless) == 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void count_in(std::uint32_t* bin, Index* own, Index const (&parts)[charge_words]) {
    if constexpr (is_gpu<Exec>) {
      Kokkos::atomic_fetch_add(bin, 1U);
      for (int k = 0; k < charge_words; ++k) detail::add_atomically(own[k], parts[k]);
    } else {
      ++*bin;
      for (int k = 0; k < charge_words; ++k) own[k] += parts[k];
    }
  }
};

/// Counts the samples. A thread owns its pixels, and takes them through all frames.
template <class Exec>
struct SampleSpectraKernel {
  static constexpr int threads = detail::tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  static constexpr int tile = 256;
  struct Shared {};

  float const* samples;
  Index frames;
  Index pixels;
  detail::EqualBins bins;
  std::uint32_t* counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(detail::Team<Exec, threads> const& team, Shared& /*unused*/) const {
    SampleSpectraKernel const self = *this;  // which no store can change
    Index const end = detail::min((team.index() + 1) * tile, pixels);
    for (Index f = 0; f < self.frames; ++f) {
      for (Index p = team.index() * tile + team.rank(); p < end; p += threads) {
        if (int const bin = self.bins.find(self.samples[f * self.pixels + p]); bin >= 0)
          ++self.counts[p * self.bins.count + bin];
      }
    }
  }
};

/// Copies some rows of a table, one after the other.
template <class T>
struct PickRows {
  T const* table;
  Index const* rows;
  Index width;
  T* picked;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const { picked[i] = table[rows[i / width] * width + i % width]; }
};

template <class Exec, class T, class Rows>
Vector<T, Exec> pick_rows(Exec const& exec, T const* table, Rows const& rows, Index width) {
  auto picked = allocate<T>(exec, "thresher::calibrate::picked", length(rows) * width);
  detail::launch_each(exec, "thresher::calibrate::pick", length(picked),
                      PickRows<T>{table, rows.data(), width, picked.data()});
  return picked;
}

/// Returns only the fits of a Calibration.
template <class Exec>
Calibration fit_peaks(Exec const& exec, Fitter<Exec> const& fitter, std::uint32_t* counts, Index spectra, Index bins) {
  char const* const label = "thresher::calibrate::fits";
  Fits<Exec> const fits{allocate<double>(exec, label, 3 * spectra), allocate<double>(exec, label, 3 * spectra),
                        allocate<double>(exec, label, spectra), allocate<std::uint8_t>(exec, label, spectra)};
  fitter.fit({counts, NumberType::of<std::uint32_t>(), {spectra, bins}}, {}, fits);
  return {.parameters = to_host(exec, fits.parameters),
          .errors = to_host(exec, fits.errors),
          .chi2 = to_host(exec, fits.chi2),
          .converged = to_host(exec, fits.converged)};
}

/// Undoes PickRows on the host.
template <class T>
void replace_rows(std::vector<T>& table, std::vector<Index> const& rows, std::vector<T> const& picked) {
  Index const width = std::ssize(picked) / std::ssize(rows);
  for (Index i = 0; i < std::ssize(rows); ++i) std::copy_n(&picked[i * width], width, &table[rows[i] * width]);
}

detail::EqualBins spectrum_bins(CalibrationOptions const& options, double const* edges) {
  return {edges, static_cast<int>(options.bins), options.low, options.high};
}

}  // namespace

template <class Exec>
PixelSpectra<Exec>::PixelSpectra(Exec const& exec, CalibrationOptions const& options) : exec_(exec), options_(options) {
  options.check();
  edges_ = to_device(exec, "thresher::calibrate::edges",
                     jagged::Bins::equal(options.bins, options.low, options.high).edges());
  counts_ = detail::zeros_on<std::uint32_t>(exec, "thresher::calibrate::spectra",
                                            options.bins * options.rows * options.cols, "a spectrum for each pixel");
}

template <class Exec>
void PixelSpectra<Exec>::add_clusters(ClusterArrays const& clusters) {
  using Kernel = ClusterSpectraKernel<Exec>;
  detail::Payloads const payloads(clusters);
  require(payloads.size >= 3, "calibrate: the clusters are 2x2, but must be at least 3x3");
  detail::check_centres(exec_, outside_, payloads, options_.rows, options_.cols, "the spectra");
  if (charges_.size() == 0) {
    Index const words = charge_words * options_.rows * options_.cols;
    leaning_counts_ = detail::zeros_on<std::uint32_t>(exec_, "thresher::calibrate::spectra", length(counts_),
                                                      "a second spectrum for each pixel");
    for (auto* const own : {&leaning_charges_, &charges_})
      *own = detail::zeros_on<Index>(exec_, "thresher::calibrate::charges", words, "the sharing of charge");
  }
  Index const teams = is_gpu<Exec> ? detail::divide_up(payloads.count, Kernel::threads) : compute_units(exec_);
  double const scale = 0x1p24 / std::max(std::abs(options_.low), std::abs(options_.high));
  detail::launch_teams(exec_, "thresher::calibrate::clusters", teams,
                       Kernel{payloads, spectrum_bins(options_, edges_.data()), options_.rows, options_.cols, teams,
                              scale, counts_.data(), charges_.data(), leaning_counts_.data(), leaning_charges_.data()});
}

template <class Exec>
void PixelSpectra<Exec>::add_samples(Array const& frames) {
  using Kernel = SampleSpectraKernel<Exec>;
  require(frames.type == NumberType::of<float>() && frames.shape.size() == 3 && frames.shape[1] == options_.rows &&
              frames.shape[2] == options_.cols,
          "calibrate: the frames must be float32 [frame, ", options_.rows, ", ", options_.cols, "]");
  Index const pixels = Index{options_.rows} * options_.cols;
  detail::launch_teams(exec_, "thresher::calibrate::samples", detail::divide_up(pixels, Kernel::tile),
                       Kernel{static_cast<float const*>(frames.data), frames.shape[0], pixels,
                              spectrum_bins(options_, edges_.data()), counts_.data()});
}

template <class Exec>
Calibration PixelSpectra<Exec>::calibrate() const {
  std::vector<double> centres = to_host(exec_, edges_);
  for (Index i = 0; i < options_.bins; ++i) centres[i] = (centres[i] + centres[i + 1]) / 2;
  centres.pop_back();
  Fitter<Exec> const fitter(exec_, {.x = std::move(centres), .are_counts = true, .near_peak = true});
  Calibration calibration =
      fit_peaks(exec_, fitter, counts_.data(), Index{options_.rows} * options_.cols, options_.bins);
  std::vector<Index> charges = to_host(exec_, charges_);
  if (std::vector<Index> const losing = pixels_that_lose_charge(charges); !losing.empty()) {
    auto const rows = to_device(exec_, "thresher::calibrate::losing", losing);
    auto const spectra = pick_rows(exec_, leaning_counts_.data(), rows, options_.bins);
    Calibration const fits = fit_peaks(exec_, fitter, spectra.data(), length(rows), options_.bins);
    for (auto const part : {&Calibration::parameters, &Calibration::errors, &Calibration::chi2})
      replace_rows(calibration.*part, losing, fits.*part);
    replace_rows(calibration.converged, losing, fits.converged);
    replace_rows(charges, losing, to_host(exec_, pick_rows(exec_, leaning_charges_.data(), rows, charge_words)));
  }
  derive_gains(options_, charges, calibration);
  return calibration;
}

#define THRESHER_INSTANTIATE(Exec) template class PixelSpectra<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
