#pragma once

// Each port of a receiver publishes its part of a frame as a header in JSON and then the samples, and ends an
// acquisition with a header alone. These classes put frames together from such messages, and know nothing of sockets.

#include <thresher/io/frames/frame_source.hpp>

#include <deque>
#include <map>

namespace thresher::io::frames {

/// Holds what all messages of an acquisition have in common.
struct StreamForm {
  std::int64_t sample_bytes = 0;
  std::int64_t ports_across = 0;
  std::int64_t ports_down = 0;
  std::int64_t port_rows = 0;
  std::int64_t port_cols = 0;
  Detector detector = Detector::other;
  /// The samples of a chip test board are taken as one row.
  bool is_scrambled = false;

  std::int64_t ports() const { return ports_across * ports_down; }
  std::int64_t rows() const { return ports_down * port_rows; }
  std::int64_t cols() const { return ports_across * port_cols; }
  std::int64_t port_bytes() const { return port_rows * port_cols * sample_bytes; }
  bool operator==(StreamForm const&) const = default;
};

/// Holds one port's part of one frame.
struct StreamPart {
  /// Returns nothing for the header that ends an acquisition. Throws an Error that names `where`.
  static std::optional<StreamPart> parse(std::string_view header, Array const& samples, std::string const& where);

  StreamForm form;
  /// This is the detector's number of the frame, and its place in the acquisition.
  std::int64_t number = 0;
  std::int64_t index = 0;
  /// Counts the ports row by row.
  std::int64_t port = 0;
  bool is_complete = true;
  Array samples;
};

/// Holds the parts that came of one frame.
struct StreamFrame {
  std::vector<StreamPart> parts;

  /// With `flips_rows`, the ports in even rows have their last row first, as EIGER's do.
  void place(bool flips_rows, std::span<std::byte> frame, FrameTag& tag) const;
};

/// Joins the ports' parts by the frames' numbers. A frame is ready when each port has sent it or a later one.
class StreamJoiner {
 public:
  /// Messages name `where`, which has so many addresses.
  StreamJoiner(std::string where, std::int64_t ports) : where_(std::move(where)), ports_(ports) {}

  /// Takes a message. Throws for one that does not fit the acquisition.
  void add(std::string_view header, Array const& samples);
  /// Makes all frames ready, whatever they lack.
  void end();

  std::optional<StreamForm> form;
  std::deque<StreamFrame> ready;
  std::int64_t missed = 0;
  bool has_ended = false;

 private:
  void release_oldest();

  std::string where_;
  std::int64_t ports_;
  std::int64_t ended_ports_ = 0;
  std::vector<std::int64_t> latest_;  // number of each port
  std::int64_t released_ = -1;        // the last number
  std::map<std::int64_t, StreamFrame> waiting_;
};

}  // namespace thresher::io::frames
