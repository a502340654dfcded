// These kernels take each cluster to its eta, and from there to a bin of the flat field or of the image.

#include "clusters/each.hpp"
#include "photons/eta_reader.hpp"

#include <thresher/jagged/bins.hpp>
#include <thresher/photons/interpolator.hpp>

namespace thresher {
namespace {

using detail::EtaReader;
using detail::OneEta;

/// Writes each cluster's eta. An item is a run of `Depth` clusters.
template <int Depth>
struct ListEtas {
  EtaReader reader;
  double* x;
  double* y;
  std::int32_t* corner;
  double* energy;

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Index run) const {
    ListEtas const self = *this;  // which no store can change
    self.reader.template read<Depth>(run * Depth, [&](int k, OneEta const& eta) {
      Index const i = run * Depth + k;
      self.x[i] = eta.x;
      self.y[i] = eta.y;
      self.corner[i] = eta.corner;
      self.energy[i] = eta.energy;
    });
  }
};

/// Finds an energy among a few windows.
struct EnergyWindows {
  double const* edges;
  int count;

  /// Returns -1 outside them.
  KOKKOS_FORCEINLINE_FUNCTION int find(double energy) const {
    int window = -1;
    for (int i = 0; i < count; ++i) window += energy >= edges[i] ? 1 : 0;
    return energy < edges[count] ? window : -1;
  }
};

/// Finds the bins of a flat field.
struct FlatAxes {
  /// `edges` is what `flat_edges` has put on the device.
  FlatAxes(FlatField const& flat, double const* edges)
      : eta{edges, static_cast<int>(flat.bins), flat.low, flat.high},
        energy{edges + flat.bins + 1, static_cast<int>(flat.windows.size() - 1)} {}

  /// Returns -1 outside them. With `Below`, an eta on an edge belongs to the bin below.
  template <bool Below>
  KOKKOS_FORCEINLINE_FUNCTION int find(OneEta const& own) const {
    int x = eta.find(own.x);
    int y = eta.find(own.y);
    int const window = energy.find(own.energy);
    if ((x | y | window) < 0) return -1;
    if constexpr (Below) {
      x = detail::max(x - (own.x == eta.edges[x] ? 1 : 0), 0);
      y = detail::max(y - (own.y == eta.edges[y] ? 1 : 0), 0);
    }
    return (x * eta.count + y) * energy.count + window;
  }

  detail::EqualBins eta;
  EnergyWindows energy;
};

template <class Exec>
Vector<double, Exec> flat_edges(Exec const& exec, FlatField const& flat) {
  std::vector<double> edges = jagged::Bins::equal(flat.bins, flat.low, flat.high).edges();
  edges.insert(edges.end(), flat.windows.begin(), flat.windows.end());
  return to_device(exec, "thresher::photons::edges", edges);
}

/// Gives each cluster its bin of the flat field.
struct FlatBinOf {
  EtaReader reader;
  FlatAxes axes;
  int outside;

  KOKKOS_FORCEINLINE_FUNCTION int operator()(Index /*i*/, OneEta const& eta) const {
    int const bin = axes.find<false>(eta);
    return bin < 0 ? outside : bin;
  }
};

/// Places each photon, lists it if that is wanted, and gives its bin of the image.
struct ImageBinOf {
  EtaReader reader;
  FlatAxes axes;
  double const* positions;
  EnergyWindows windows;
  int subpixels;
  int height;
  int width;
  double* x;  // or null
  double* y;
  double* energy;

  KOKKOS_FORCEINLINE_FUNCTION int operator()(Index i, OneEta const& eta) const {
    int const bin = axes.find<true>(eta);
    double own_x = std::numeric_limits<double>::quiet_NaN();
    double own_y = own_x;
    if (bin >= 0) {
      own_x = reader.clusters.x[i] + positions[2 * bin] + (reader.is_of_block ? (eta.corner & 1) - 0.5 : 0);
      own_y = reader.clusters.y[i] + positions[2 * bin + 1] + (reader.is_of_block ? (eta.corner >> 1) - 0.5 : 0);
    }
    if (x != nullptr) {
      x[i] = own_x;
      y[i] = own_y;
      energy[i] = eta.energy;
    }
    int const size = windows.count * height * width;
    if (bin < 0) return size;
    int const window = windows.find(eta.energy);
    double const col = own_x * subpixels;
    double const row = own_y * subpixels;
    if (window < 0 || col < 0 || row < 0 || col >= width || row >= height) return size + 1;
    return (window * height + static_cast<int>(row)) * width + static_cast<int>(col);
  }
};

/// Counts each cluster in the bin that a functor gives it. A CPU takes many clusters through each step in turn, so that
/// their divisions and their waits for memory overlap.
template <class Exec, class BinOf>
struct CountClustersKernel {
  static constexpr int threads = detail::tuned<Exec>(256, 1);
  static constexpr int resident = 2;
  static constexpr int depth = detail::tuned<Exec>(1, 248);
  struct Shared {};

  BinOf bin_of;
  Index* counts;

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(detail::Team<Exec, threads> const& team,
                                                           Shared& /*unused*/) const {
    BinOf const own = bin_of;  // which no store can change
    Index const first = (team.index() * threads + team.rank()) * depth;
    double etas[3][depth];
    int corners[depth];
    int bins[depth];
    int const count = own.reader.template read<depth>(first, [&](int k, OneEta const& eta) {
      etas[0][k] = eta.x;
      etas[1][k] = eta.y;
      etas[2][k] = eta.energy;
      corners[k] = eta.corner;
    });
    for (int k = 0; k < count; ++k) {
      bins[k] = own(first + k, {etas[0][k], etas[1][k], corners[k], etas[2][k]});
      detail::prefetch(counts + bins[k]);
    }
    for (int k = 0; k < count; ++k) detail::add_atomically(counts[bins[k]], 1);
  }
};

template <class Exec, class BinOf>
void count_clusters(Exec const& exec, char const* label, BinOf const& bin_of, Index* counts) {
  using Kernel = CountClustersKernel<Exec, BinOf>;
  detail::launch_teams(exec, label, detail::divide_up(bin_of.reader.clusters.count, Kernel::threads * Kernel::depth),
                       Kernel{bin_of, counts});
}

void require_one_each(Index clusters, std::initializer_list<Index> lengths) {
  for (Index const own : lengths)
    require(own == clusters, "photons: a View has ", own, " elements, but there are ", clusters, " clusters");
}

}  // namespace

template <class Exec>
void compute_eta(Exec const& exec, Array const& data, Etas<Exec> const& out, EtaKind kind) {
  EtaReader const reader(detail::Payloads(data), kind);
  require_one_each(reader.clusters.count, {length(out.x), length(out.y), length(out.corner), length(out.energy)});
  constexpr int depth = detail::tuned<Exec>(1, 120);
  detail::launch_each(exec, "thresher::photons::eta", detail::divide_up(reader.clusters.count, depth),
                      ListEtas<depth>{reader, out.x.data(), out.y.data(), out.corner.data(), out.energy.data()});
}

template <class Exec>
EtaHistogram<Exec>::EtaHistogram(Exec const& exec, FlatField start) : exec_(exec), axes_(std::move(start)) {
  axes_.check();
  edges_ = flat_edges(exec, axes_);
  axes_.counts.resize(axes_.size() + 1);
  counts_ = to_device(exec, "thresher::photons::flat", axes_.counts);
  axes_.counts = {};
}

template <class Exec>
void EtaHistogram<Exec>::add(Array const& data) {
  FlatBinOf const bin_of{{detail::Payloads(data), axes_.kind}, {axes_, edges_.data()}, static_cast<int>(axes_.size())};
  count_clusters(exec_, "thresher::photons::flat", bin_of, counts_.data());
}

template <class Exec>
FlatField EtaHistogram<Exec>::flat_field() const {
  FlatField flat = axes_;
  flat.counts = to_host(exec_, slice(counts_, 0, axes_.size()));
  return flat;
}

template <class Exec>
Index EtaHistogram<Exec>::outside() const {
  return to_host(exec_, slice(counts_, axes_.size(), length(counts_))).front();
}

template <class Exec>
Interpolator<Exec>::Interpolator(Exec const& exec, Interpolation options) : exec_(exec), options_(std::move(options)) {
  options_.check();
  require(std::ranges::any_of(options_.flat.counts, [](Index count) { return count > 0; }),
          "photons: the flat field is empty; no cluster lay within its ranges of eta and energy");
  edges_ = flat_edges(exec, options_.flat);
  windows_ = to_device(exec, "thresher::photons::windows", options_.image_windows());
  positions_ = to_device(exec, "thresher::photons::positions", options_.flat.positions(options_.rosenblatt));
  counts_ = detail::zeros_on<Index>(exec, "thresher::photons::image", options_.image_size() + 2, "the image");
}

template <class Exec>
void Interpolator<Exec>::add(ClusterArrays const& clusters, Photons<Exec> const& out) {
  EtaReader const reader(detail::Payloads(clusters), options_.flat.kind);
  if (out.x.size() > 0) require_one_each(reader.clusters.count, {length(out.x), length(out.y), length(out.energy)});
  ImageBinOf const bin_of{reader,
                          {options_.flat, edges_.data()},
                          positions_.data(),
                          {windows_.data(), static_cast<int>(length(windows_) - 1)},
                          options_.subpixels,
                          options_.rows * options_.subpixels,
                          options_.cols * options_.subpixels,
                          detail::data_or_null(out.x),
                          out.y.data(),
                          out.energy.data()};
  count_clusters(exec_, "thresher::photons::interpolate", bin_of, counts_.data());
}

template <class Exec>
SubpixelImage Interpolator<Exec>::image() const {
  SubpixelImage image{to_host(exec_, counts_)};
  image.outside_flat = image.counts[options_.image_size()];
  image.outside_image = image.counts.back();
  image.counts.resize(options_.image_size());
  return image;
}

#define THRESHER_INSTANTIATE(Exec)                                                  \
  template void compute_eta(Exec const&, Array const&, Etas<Exec> const&, EtaKind); \
  template class EtaHistogram<Exec>;                                                \
  template class Interpolator<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
