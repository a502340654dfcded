#pragma once

#include <thresher/clusters/detail/types.hpp>

#include <functional>
#include <memory>

namespace thresher::detail {

/// Some frames of a stream, on the host. `read` may run on any thread; `take` comes in order, on one.
class FramePiece {
 public:
  FramePiece() = default;
  FramePiece(FramePiece const&) = delete;
  FramePiece& operator=(FramePiece const&) = delete;
  virtual ~FramePiece() = default;

  /// The most that it has.
  virtual std::int64_t frames() const = 0;
  /// Where all its frames already lie in pinned memory, if they do. `read` is then not called.
  virtual std::byte const* pinned() const { return nullptr; }
  /// Puts the frames that are to be searched at the start of `out`, and returns their number.
  virtual std::int64_t read(std::span<std::byte> out) = 0;
  /// Gets their clusters, valid during the call. For darks it gets none, and without payloads only the offsets.
  virtual void take(HostClusters const& clusters) = 0;
};

/// Returns null at the end.
using FrameSource = std::function<std::unique_ptr<FramePiece>()>;

}  // namespace thresher::detail
