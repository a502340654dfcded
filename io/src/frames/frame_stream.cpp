// This receives a stream's messages, and keeps its frames until the readers have copied them.

#include "frames/stream_joiner.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/frames/frame_stream.hpp>

#include <fmt/format.h>
#include <zmq.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace thresher::io::frames {
namespace {

/// Subscribes to all ports of a detector with one socket, which takes their messages in turn.
class ReceiverStream : public FrameStream {
 public:
  ReceiverStream(std::string const& addresses, FrameSource const* like, std::function<void()> const& idle)
      : joiner_(addresses, std::ranges::count(addresses, ',') + 1) {
    where = addresses;
    description = "a receiver's ZeroMQ stream";
    frames = std::int64_t{1} << 32;
    connect();
    if (like != nullptr) {
      take_form(like->rows, like->cols, like->type.bytes, like->detector, like->is_scrambled);
      flips_rows = like->flips_rows;
      like_ = like->where;
      return;
    }
    while (!joiner_.form) {
      idle();
      receive(patience);
    }
    StreamForm const& form = *joiner_.form;
    take_form(form.rows(), form.cols(), form.sample_bytes, form.detector, form.is_scrambled);
    flips_rows = detector == Detector::eiger;
  }

  std::optional<std::int64_t> await(std::int64_t first, std::int64_t most) override {
    auto const deadline = std::chrono::steady_clock::now() + patience;
    while (std::ssize(joiner_.ready) < most && !joiner_.has_ended && !is_stopped_) {
      auto const left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      if (left.count() <= 0) break;
      receive_or_end(left);
    }
    if (joiner_.ready.empty() && (joiner_.has_ended || is_stopped_)) return std::nullopt;
    std::int64_t const count = std::min(most, std::ssize(joiner_.ready));
    std::scoped_lock const lock(mutex_);
    for (std::int64_t f = 0; f < count; ++f, joiner_.ready.pop_front())
      unread_[first + f] = std::move(joiner_.ready.front());
    received_ += count;
    missed_ = joiner_.missed;
    return count;
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    for (std::int64_t f = 0; f < std::ssize(tags); ++f) {
      std::unique_lock lock(mutex_);
      StreamFrame const frame = std::move(unread_.at(first + f));
      unread_.erase(first + f);
      lock.unlock();
      frame.place(flips_rows, out.subspan(f * frame_bytes(), frame_bytes()), tags[f]);
    }
  }

  void stop() override { is_stopped_ = true; }
  std::int64_t received() const override { return received_; }
  std::int64_t missed() const override { return missed_; }
  std::string fault() const override {
    std::scoped_lock const lock(mutex_);
    return fault_;
  }

 private:
  static constexpr std::chrono::milliseconds patience{100};
  /// So many messages of each port may wait for us. The receiver drops what comes beyond them.
  static constexpr int backlog = 2000;

  void connect() {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::rcvhwm, backlog);
    socket_.set(zmq::sockopt::maxmsgsize, 4 * max_samples);
    socket_.set(zmq::sockopt::subscribe, "");
    for (std::size_t begin = 0; begin <= where.size();) {
      std::string const address = where.substr(begin, where.find(',', begin) - begin);
      if (!is_address(address) || zmq_connect(socket_.handle(), address.c_str()) != 0)
        throw Error(where, fmt::format("'{}' is not an address such as tcp://host:30001", address));
      begin += address.size() + 1;
    }
  }

  void take_form(std::int64_t own_rows, std::int64_t own_cols, std::size_t bytes, Detector own, bool scrambled) {
    rows = own_rows;
    cols = own_cols;
    type = {NumberType::Kind::unsigned_integer, bytes};
    detector = own;
    is_scrambled = scrambled;
    all_ones_are_absent = detector == Detector::jungfrau || detector == Detector::moench;
  }

  /// Takes one message, if that comes in time.
  void receive(std::chrono::milliseconds longest) {
    zmq::message_t header;
    auto const samples = std::make_shared<zmq::message_t>();
    socket_.set(zmq::sockopt::rcvtimeo, static_cast<int>(longest.count()));
    if (!receive_part(header)) return;
    // The parts of a message arrive together, so only a signal can keep one from us.
    for (bool more = header.more(); more;) more = !receive_part(*samples) || samples->more();
    bool const is_first = !joiner_.form;
    joiner_.add(header.to_string_view(), {samples->data(), {}, {static_cast<std::int64_t>(samples->size())}, samples});
    if (is_first && joiner_.form && !like_.empty()) require_like(*joiner_.form);
  }

  bool receive_part(zmq::message_t& part) {
    try {
      return socket_.recv(part).has_value();
    } catch (zmq::error_t const& error) {
      if (error.num() != EINTR) throw Error(where, error.what());
      return false;
    }
  }

  /// A fault must not cost the frames that have come before it.
  void receive_or_end(std::chrono::milliseconds longest) {
    bool const has_begun = joiner_.form.has_value();
    try {
      receive(longest);
    } catch (Error const& error) {
      if (!has_begun) throw;
      joiner_.end();
      std::scoped_lock const lock(mutex_);
      fault_ = error.what();
    }
  }

  void require_like(StreamForm const& form) const {
    if (form.rows() * form.cols() * form.sample_bytes == frame_bytes() &&
        std::cmp_equal(form.sample_bytes, type.bytes) && (form.cols() == cols || is_scrambled || form.is_scrambled)) {
      return;
    }
    throw Error(where, fmt::format("sends frames of {} x {} with {} bits, but {} has {} x {} with {}", form.rows(),
                                   form.cols(), 8 * form.sample_bytes, like_, rows, cols, 8 * type.bytes));
  }

  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::sub};
  StreamJoiner joiner_;
  std::string like_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<std::int64_t> received_ = 0;
  std::atomic<std::int64_t> missed_ = 0;
  mutable std::mutex mutex_;  // for the next two
  mutable std::map<std::int64_t, StreamFrame> unread_;
  std::string fault_;
};

}  // namespace

std::unique_ptr<FrameStream> FrameStream::subscribe(std::string const& addresses, FrameSource const* like,
                                                    std::function<void()> const& idle) {
  return std::make_unique<ReceiverStream>(addresses, like, idle);
}

}  // namespace thresher::io::frames
