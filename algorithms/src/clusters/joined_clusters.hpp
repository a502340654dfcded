#pragma once

#include <thresher/clusters/finder.hpp>
#include <thresher/core/memory.hpp>

namespace thresher::detail {

/// Joins the clusters of several batches on the device. It guesses the whole from the batches so far, so that it
/// usually allocates once and copies each cluster once.
template <class Exec, class Payload>
class JoinedClusters {
 public:
  /// A guess reserves at most `guess_bytes`, since the first frames may be unlike the others.
  JoinedClusters(Exec const& exec, int size, Index frames, Index guess_bytes)
      : exec_(exec),
        size_(size),
        frames_(frames),
        largest_guess_(guess_bytes / (size * size * Index{sizeof(Payload)})) {}

  /// Waits.
  void append(ClusterArrays const& batch) {
    Index const before = offsets_.back();
    auto const own = to_host(exec_, view_of<Index>(exec_, batch.offsets));
    for (std::size_t f = 1; f < own.size(); ++f) offsets_.push_back(before + own[f]);
    Index const needed = offsets_.back();
    if (Index const done = std::ssize(offsets_) - 1; needed > length(all_.x)) {
      Index const guess = std::min((needed / done + 1) * frames_ / 8 * 9, largest_guess_);
      resize(before, done == frames_ ? needed : std::max(guess, needed + needed / 2));
    }
    copy(batch.x.data, batch.y.data, batch.data.data, before, needed - before);
  }

  /// Waits.
  Clusters<Exec, Payload> finish() {
    Index const count = offsets_.back();
    if (count == 0 || length(all_.x) > count + count / 4) resize(count, count);
    return {to_device(exec_, "thresher::clusters::offsets", offsets_), slice(all_.x, 0, count), slice(all_.y, 0, count),
            Kokkos::subview(all_.data, Kokkos::pair<Index, Index>(0, count), Kokkos::ALL, Kokkos::ALL)};
  }

 private:
  void resize(Index kept, Index capacity) {
    auto const old = all_;
    all_.x = allocate<std::uint16_t>(exec_, "thresher::clusters::x", capacity);
    all_.y = allocate<std::uint16_t>(exec_, "thresher::clusters::y", capacity);
    all_.data = decltype(all_.data)(
        Kokkos::view_alloc(exec_, Kokkos::WithoutInitializing, std::string("thresher::clusters::data")), capacity,
        size_, size_);
    copy(old.x.data(), old.y.data(), old.data.data(), 0, kept);
    if (kept > 0) fence(exec_, "thresher::clusters::find");
  }

  void copy(void const* x, void const* y, void const* data, Index first, Index count) {
    auto const enqueue = [&]<class T>(void const* from, T* to, Index each) {
      Kokkos::deep_copy(exec_, Vector<T, Exec>(to + first * each, count * each),
                        Vector<T const, Exec>(static_cast<T const*>(from), count * each));
    };
    if (count == 0) return;
    enqueue(x, all_.x.data(), 1);
    enqueue(y, all_.y.data(), 1);
    enqueue(data, all_.data.data(), size_ * size_);
  }

  Exec exec_;
  Index size_;
  Index frames_;
  Index largest_guess_;
  std::vector<Index> offsets_{0};
  Clusters<Exec, Payload> all_;
};

}  // namespace thresher::detail
