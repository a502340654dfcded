// This reads aare's .clust format. The file does not say what its payloads are, so the frames' counts must lead exactly
// to its end, and the first values must look like their type.

#include <thresher/clusters/selection.hpp>
#include <thresher/frames/detail/copy_past_cache.hpp>
#include <thresher/io/frames/clust_writer.hpp>
#include <thresher/io/frames/cluster_source.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstring>
#include <utility>

namespace thresher::io::frames {
namespace {

/// This precedes each frame's clusters.
struct ClustHeader {
  std::int32_t number;
  std::uint32_t count;
};
constexpr std::int64_t clust_header_bytes = sizeof(ClustHeader);

std::int64_t record_bytes_of(PayloadLayout const& layout) {
  return static_cast<std::int64_t>(clust_payload_at(layout.type)) + layout.bytes();
}

/// Reads a file through a buffer, so that frames with few clusters do not take a system call each.
class Window {
 public:
  static constexpr std::int64_t most = 128 << 10;  // So many bytes stay in the cache.

  explicit Window(InputFile const& file) : file_(file) {}

  /// Returns up to `most` bytes, which last until the next call. If it must read, it goes on towards `limit`.
  std::byte const* at(std::int64_t position, std::int64_t bytes, std::int64_t limit) {
    if (position < begin_ || position + bytes > end_) {
      begin_ = position;
      end_ = position + std::clamp(limit - position, bytes, most);
      file_.read(position, std::span(*buffer_).first(end_ - begin_));
    }
    return &(*buffer_)[position - begin_];
  }

  /// Returns the header at `position`. If that lies close to the last one, the next ones up to `limit` may do so too.
  ClustHeader header_at(std::int64_t position, std::int64_t limit) {
    bool const is_close = position - std::exchange(last_header_, position) < 2048;
    ClustHeader header{};
    std::memcpy(&header, at(position, clust_header_bytes, is_close ? std::min(limit, position + 16384) : 0),
                sizeof header);
    return header;
  }

 private:
  using Buffer = std::array<std::byte, most>;

  InputFile const& file_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::int64_t last_header_ = 0;
};

/// Gives the clusters of a .clust file. A piece's `begin` and `end` count bytes.
class ClustFile : public ClusterSource {
 public:
  ClustFile(std::filesystem::path const& path, PayloadLayout const& own) : file_(path), bytes_(file_.size()) {
    where = path;
    files.push_back(path);
    layout = own;
    if (!std::filesystem::is_regular_file(path)) throw Error(where, "is not a regular file");
    Walk const whole = walk(layout);
    if (!whole.ends_with_file) refuse(whole);
    frames = whole.frames;
    clusters = whole.clusters;
    if (layout.type.bytes == 4 && clusters > 0) check_values();
  }

  Piece after(Piece const& previous, std::int64_t wanted) const override {
    Piece piece{previous.end_frame(), previous.end, previous.end};
    Window window(file_);
    while (piece.end_frame() < frames && piece.offsets.back() < wanted && std::ssize(piece.numbers) < most_frames) {
      ClustHeader const header = window.header_at(piece.end, bytes_);
      piece.numbers.push_back(header.number);
      piece.offsets.push_back(piece.offsets.back() + header.count);
      piece.end += clust_header_bytes + header.count * record_bytes_of(layout);
    }
    if (piece.end > bytes_) throw Error(where, "has changed while it was read");
    return piece;
  }

  void read(Piece const& piece, std::span<std::uint16_t> x, std::span<std::uint16_t> y,
            std::span<std::byte> data) const override {
    std::int64_t const record = record_bytes_of(layout);
    std::int64_t const payload = layout.bytes();
    std::int64_t const most = Window::most / record;
    Window window(file_);
    for (std::int64_t f = 0; f < std::ssize(piece.numbers); ++f) {
      for (std::int64_t first = piece.offsets[f]; first < piece.offsets[f + 1]; first += most) {
        std::int64_t const count = std::min(most, piece.offsets[f + 1] - first);
        std::int64_t const position = piece.begin + (f + 1) * clust_header_bytes + first * record;
        // Reading on pays only if the next frames fit the buffer too.
        std::byte const* const records = window.at(position, count * record, count < most / 16 ? piece.end : 0);
        // The usual size is copied without a call.
        payload == 36 ? split(records, count, 36, &x[first], &y[first], &data[first * payload])
                      : split(records, count, payload, &x[first], &y[first], &data[first * payload]);
      }
    }
    detail::finish_copies_past_cache();
  }

 private:
  /// The payloads gather in the cache, and then go to their place past it.
  [[gnu::always_inline]] void split(std::byte const* records, std::int64_t count, std::int64_t payload,
                                    std::uint16_t* x, std::uint16_t* y, std::byte* data) const {
    std::int64_t const record = record_bytes_of(layout);
    constexpr std::int64_t room = std::max<std::int64_t>(4608, 8 * max_cluster_size * max_cluster_size);
    std::array<std::byte, room> gathered;
    for (std::int64_t first = 0; first < count; first += room / payload) {
      std::int64_t const here = std::min(room / payload, count - first);
      for (std::int64_t i = 0; i < here; ++i, records += record) {
        std::memcpy(x + first + i, records, 2);
        std::memcpy(y + first + i, records + 2, 2);
        std::memcpy(&gathered[i * payload], records + record - payload, payload);
      }
      detail::copy_past_cache(data + first * payload, gathered.data(), here * payload);
    }
  }

  /// Says how far the frames' counts lead.
  struct Walk {
    std::int64_t frames = 0;
    std::int64_t clusters = 0;
    bool ends_with_file = false;
  };

  Walk walk(PayloadLayout const& assumed) const {
    Walk whole;
    Window window(file_);
    std::int64_t position = 0;
    while (position + clust_header_bytes <= bytes_) {
      std::int64_t const count = window.header_at(position, bytes_).count;
      position += clust_header_bytes + count * record_bytes_of(assumed);
      if (position > bytes_) break;
      ++whole.frames;
      whole.clusters += count;
    }
    whole.ends_with_file = position == bytes_;
    return whole;
  }

  [[noreturn]] void refuse(Walk const& failed) const {
    std::vector<std::string> fitting;
    for (std::int64_t size = 2; size <= max_cluster_size; ++size) {
      for (char const* const type : {"int32", "int16", "float64"}) {
        if (PayloadLayout const other{size, NumberType::named(type).value()}; walk(other).ends_with_file)
          fitting.push_back(fmt::format("{0}x{0} of {1}{2}", size, type, other.type.bytes == 4 ? " or float32" : ""));
      }
    }
    std::string const assumed = layout.describe();
    std::string const advice = fmt::format("give its {} and {}", option_name("size"), option_name("payload"));
    if (!fitting.empty())
      throw Error(where,
                  fmt::format("does not hold {}, but would fit {}; {}", assumed, fmt::join(fitting, ", or "), advice));
    throw Error(where, fmt::format("is cut short after {} whole frames of {}; if it holds others, {}", failed.frames,
                                   assumed, advice));
  }

  /// The bits of a usual float make an integer beyond 2^29, and those of a usual integer no normal float.
  void check_values() const {
    std::int64_t position = 0;
    Window window(file_);
    while (window.header_at(position, bytes_).count == 0) position += clust_header_bytes;
    std::int64_t const words = record_bytes_of(layout) / 4;
    std::vector<std::int32_t> values(std::min<std::int64_t>(window.header_at(position, bytes_).count, 64) * words);
    file_.read(position + clust_header_bytes, std::as_writable_bytes(std::span(values)));
    std::int64_t like_floats = 0;
    std::int64_t like_integers = 0;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::int32_t const exponent = values[i] >> 23 & 0xFF;
      if (i % words == 0 || (values[i] & 0x7FFFFFFF) == 0) continue;
      like_floats += exponent >= 100 && exponent <= 160 ? 1 : 0;
      like_integers += exponent == 0 || exponent == 0xFF ? 1 : 0;
    }
    bool const is_float = layout.type.kind == NumberType::Kind::real;
    if (is_float ? like_floats > 0 || like_integers == 0 : like_integers > 0 || like_floats == 0) return;
    throw Error(where, fmt::format("has values that look like {}, and not like {}; give its {}",
                                   is_float ? "int32" : "float32", layout.type.name(), option_name("payload")));
  }

  InputFile file_;
  std::int64_t bytes_;
};

}  // namespace

std::unique_ptr<ClusterSource> open_clust_file(std::filesystem::path const& path, PayloadLayout const& layout) {
  require(layout.size >= 2 && layout.size <= max_cluster_size && is_payload_type(layout.type),
          "a .clust file cannot hold ", layout.describe());
  return std::make_unique<ClustFile>(path, layout);
}

}  // namespace thresher::io::frames
