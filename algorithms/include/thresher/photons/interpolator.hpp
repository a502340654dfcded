#pragma once

// These place each photon within its pixel, by the rules of flat_field.hpp. They take payloads [cluster, K, K] in the
// memory of their instance. A 2x2 payload is its own block, whose highest value is the centre, and has no 3x3 eta.
// Every backend, batch size and thread count gives the same bits.

#include <thresher/clusters/selector.hpp>
#include <thresher/photons/flat_field.hpp>

namespace thresher {

/// Holds a value of each kind for each cluster.
template <class Exec>
struct Etas {
  Vector<double, Exec> x;
  Vector<double, Exec> y;
  /// This is the block's place, from 0 to 3 in row order. It is 0 for the 3x3 kinds.
  Vector<std::int32_t, Exec> corner;
  Vector<double, Exec> energy;
};

/// Enqueues the eta of each payload.
template <class Exec>
void compute_eta(Exec const& exec, Array const& data, Etas<Exec> const& out, EtaKind kind = EtaKind::eta2);

/// Fills a flat field on the device.
template <class Exec>
class EtaHistogram {
 public:
  /// Goes on from any counts that `start` has. Waits.
  EtaHistogram(Exec const& exec, FlatField start);

  /// Enqueues.
  void add(Array const& data);
  /// Waits.
  FlatField flat_field() const;
  /// Counts the clusters that fell into no bin. Waits.
  Index outside() const;

 private:
  Exec exec_;
  FlatField axes_;
  Vector<double, Exec> edges_;  // of eta, and then of energy
  Vector<Index, Exec> counts_;  // and then those outside
};

/// Holds a photon for each cluster. Positions count from the frame's corner, in pixels, and are NaN for a photon
/// outside the flat field's bins.
template <class Exec>
struct Photons {
  Vector<double, Exec> x;
  Vector<double, Exec> y;
  Vector<double, Exec> energy;
};

/// Places a photon at x + u and y + v, and for the 2x2 kinds half a pixel further towards its block. An eta that lies
/// exactly on an edge takes the u and v of the bin below, which are the distribution at that edge.
template <class Exec>
class Interpolator {
 public:
  /// Waits.
  Interpolator(Exec const& exec, Interpolation options);

  /// Enqueues the counting of these clusters in the image. It also lists them in `out`, unless that is empty.
  void add(ClusterArrays const& clusters, Photons<Exec> const& out = {});
  /// Waits.
  SubpixelImage image() const;

 private:
  Exec exec_;
  Interpolation options_;
  Vector<double, Exec> edges_;  // of eta, and then of energy
  Vector<double, Exec> windows_;
  Vector<double, Exec> positions_;
  Vector<Index, Exec> counts_;  // and then the two kinds that lie outside
};

}  // namespace thresher
