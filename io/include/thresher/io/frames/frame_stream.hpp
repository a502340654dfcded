#pragma once

#include <thresher/io/frames/frame_source.hpp>

#include <functional>

namespace thresher::io::frames {

/// Gives the frames of one acquisition as an slsDetector receiver publishes them over ZeroMQ. `frames` is only a limit.
/// A frame can be read once, after `await` has counted it.
class FrameStream : public FrameSource {
 public:
  /// Says whether an input is addresses such as tcp://host:30001, with commas between those of several ports.
  static bool is_address(std::string_view input) { return input.starts_with("tcp://"); }

  /// Subscribes. The frames must be like those of `like`. Without that, this waits for the first, and meanwhile calls
  /// `idle`, which may throw.
  static std::unique_ptr<FrameStream> subscribe(std::string const& addresses, FrameSource const* like,
                                                std::function<void()> const& idle);

  /// Waits a tenth of a second at most for `most` frames from `first` on. Returns how many have come, or nothing once
  /// the acquisition has ended. One thread calls this, and any may call the rest.
  virtual std::optional<std::int64_t> await(std::int64_t first, std::int64_t most) = 0;
  /// Ends the acquisition with the frames that have come.
  virtual void stop() = 0;

  /// Counts the frames that `await` has given.
  virtual std::int64_t received() const = 0;
  /// Counts the frames before the last of those of which no port's part came.
  virtual std::int64_t missed() const = 0;
  /// Says why the stream ended, unless the receiver or `stop` ended it.
  virtual std::string fault() const = 0;
};

}  // namespace thresher::io::frames
