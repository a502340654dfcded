#pragma once

#include <thresher/core/views.hpp>
#include <thresher/events/stored.hpp>

namespace thresher::events {

/// Decompresses stored events, swaps and joins their bytes, and turns their counts into offsets. A warp takes each
/// piece, so a GPU needs a thousand at a time. Its storage grows to the largest call.
template <class Exec>
class Unpacker {
 public:
  /// The bytes of all pieces must have so many readable ones before and after them.
  static constexpr int margin = 16;

  /// Names some events, and where their stored bytes lie on the device.
  struct Input {
    StoredEvents const* events;
    std::byte const* stored;
  };

  /// Counts the device memory that some events take.
  static Index bytes_for(StoredEvents const& events);

  /// Enqueues the unpacking of all inputs. The kernels of the last call must have ended.
  void submit(Exec const& exec, std::span<Input const> inputs);

  /// Call this once the kernels have ended. Returns where an input's Block lies, until the next `submit`. That is null
  /// if a piece was damaged or unusual, or the pieces disagree; the host's decoders then tell which.
  std::byte const* block_of(std::size_t input) const { return declined_(input) != 0 ? nullptr : blocks_[input]; }

 private:
  void reserve(Exec const& exec, std::span<Input const> inputs);

  Vector<char, Exec> memory_;
  PinnedVector<char, Exec> tasks_;
  PinnedVector<int, Exec> declined_;
  std::vector<std::byte const*> blocks_;
};

}  // namespace thresher::events
