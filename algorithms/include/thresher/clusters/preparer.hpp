#pragma once

// This is the one step between any frames and the finder, for files and arrays alike. It unpacks them, cuts out the
// region, converts the samples, and sets every bit of those that never arrived.

#include <thresher/clusters/stored_form.hpp>
#include <thresher/core/queue.hpp>
#include <thresher/core/stored_batch.hpp>

namespace thresher {

/// Prepares one batch at a time. Its storage grows to the largest.
template <class Exec>
class FramePreparer {
 public:
  explicit FramePreparer(Exec const& exec);

  /// Describes the batches from now on. Waits if the form has a mask. Throws std::invalid_argument for complex numbers.
  void expect(StoredForm const& form);

  /// Enqueues the work on a batch that lies at `data` on the device. The frames that it returns may be those very ones,
  /// and are valid until the next call.
  Array prepare(StoredBatch const& batch, std::byte const* data);

  /// Returns the last batch's first fault. Waits for its work, if that could find one.
  std::optional<FrameFault> fault();

 private:
  Exec exec_;
  StoredForm form_;  // without its mask
  Vector<std::uint8_t, Exec> mask_;
  Vector<std::byte, Exec> unpacked_;
  Vector<std::byte, Exec> converted_;
  PinnedVector<int, Exec> flags_;  // for a damaged block, and for a fault in a sample
  Vector<unsigned long long, Exec> first_fault_;
  Marker<Exec> done_;
  bool may_fail_ = false;
};

}  // namespace thresher
