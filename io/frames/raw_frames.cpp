#include <thresher/io/frames/frame_file.hpp>
#include <thresher/io/frames/raw_master.hpp>
#include <thresher/io/hdf5/box.hpp>
#include <thresher/io/input_file.hpp>

#include <fmt/format.h>

#include <bit>
#include <optional>

namespace thresher::io::frames {
namespace {

static_assert(std::endian::native == std::endian::little);

/// What precedes each frame of each port.
struct Header {
  std::uint64_t frame_number;
  std::uint32_t exposure;
  std::uint32_t packets_caught;
  std::uint64_t bunch_id;
  std::uint64_t timestamp;
  std::uint16_t module;
  std::uint16_t row;
  std::uint16_t column;
  std::uint16_t reserved;
  std::uint32_t debug;
  std::uint16_t round_robin;
  std::uint8_t detector_type;
  std::uint8_t version;
  std::array<std::uint8_t, 64> packet_mask;
};
static_assert(sizeof(Header) == 112);

Header header_at(InputFile const& file, std::int64_t position) {
  Header header{};
  file.read(position, std::as_writable_bytes(std::span(&header, 1)));
  return header;
}

class RawFrames : public FrameFile {
 public:
  explicit RawFrames(std::filesystem::path const& path) : master_(RawMaster::read(path)) {
    where = path;
    files.push_back(path);
    frames = master_.frames;
    rows = master_.kept.rows();
    cols = master_.kept.cols();
    type = {NumberType::Kind::unsigned_integer, static_cast<std::size_t>(master_.sample_bytes)};
    is_jungfrau = master_.is_jungfrau;
    is_scrambled = master_.is_scrambled;
    if (frames > 0) find_ports();
    for (Port const& port : ports_) check_parts(port);
    description = fmt::format("slsDetector raw files of {} port{}", ports_.size(), ports_.size() == 1 ? "" : "s");
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    std::vector<std::byte> spare;
    for (Port const& port : ports_) {
      std::optional<InputFile> file;
      for (std::int64_t f = 0; f < std::ssize(tags); ++f) {
        std::int64_t const place = (first + f) % master_.frames_per_part;
        if (!file || place == 0) file.emplace(master_.part(port.number, (first + f) / master_.frames_per_part));
        Header const header = header_at(*file, place * record_bytes(port));
        auto const number = static_cast<std::int64_t>(header.frame_number);
        if (&port == &ports_.front()) tags[f] = {number, false};
        if (number != tags[f].number) {
          throw Error(where, fmt::format("frame {} has the number {} on port {}, but {} on port {}; ports that dropped "
                                         "different frames cannot be joined",
                                         first + f, tags[f].number, ports_.front().number, number, port.number));
        }
        tags[f].lost_packets = tags[f].lost_packets || header.packets_caught < all_packets_;

        auto const frame = out.subspan(f * frame_bytes(), frame_bytes());
        bool const whole_rows = port.area.cols() == cols;
        std::int64_t const bytes = record_bytes(port) - sizeof(Header);
        spare.resize(whole_rows ? 0 : bytes);
        file->read(place * record_bytes(port) + sizeof(Header),
                   whole_rows ? frame.subspan(port.area.y0 * cols * master_.sample_bytes, bytes) : spare);
        hdf5::Triple const size{whole_rows ? 0 : 1, port.area.rows(), port.area.cols()};
        hdf5::copy_box(size, master_.sample_bytes, spare.data(), {size, {}}, frame.data(),
                       {{1, rows, cols}, {0, port.area.y0, port.area.x0}});
      }
    }
  }

 private:
  struct Port {
    std::int64_t number;
    Rectangle area;  // within what was kept
  };

  std::int64_t record_bytes(Port const& port) const {
    return sizeof(Header) + port.area.rows() * port.area.cols() * master_.sample_bytes;
  }

  /// A port outside the receiver's ROI writes no file.
  void find_ports() {
    std::int64_t const count = master_.ports_across * master_.ports_down;
    Rectangle const& kept = master_.kept;
    std::int64_t covered = 0;
    std::optional<std::int64_t> absent;
    for (std::int64_t number = 0; number < count; ++number) {
      if (!std::filesystem::exists(master_.part(number, 0))) {
        absent = absent.value_or(number);
        continue;
      }
      Header const header = count == 1 ? Header{} : header_at(InputFile(master_.part(number, 0)), 0);
      std::int64_t const x = header.column * master_.port_cols - kept.x0;
      std::int64_t const y = header.row * master_.port_rows - kept.y0;
      Rectangle const area{std::max<std::int64_t>(x, 0), std::min(x + master_.port_cols, cols),
                           std::max<std::int64_t>(y, 0), std::min(y + master_.port_rows, rows)};
      if (header.column >= master_.ports_across || header.row >= master_.ports_down ||
          std::ranges::count(ports_, area, &Port::area) > 0) {
        throw Error(master_.part(number, 0),
                    fmt::format("is at row {} and column {}, which is taken or outside the geometry", header.row,
                                header.column));
      }
      if (area.rows() <= 0 || area.cols() <= 0) continue;
      ports_.push_back({number, area});
      covered += area.rows() * area.cols();
    }
    if (covered < rows * cols) throw Error(master_.part(absent.value_or(0), 0), "is missing");
  }

  /// The master does not say how many packets make a frame, so some headers of each part are asked.
  void check_parts(Port const& port) {
    for (std::int64_t first = 0; first < frames; first += master_.frames_per_part) {
      InputFile const file(files.emplace_back(master_.part(port.number, first / master_.frames_per_part)));
      std::int64_t const count = std::min(master_.frames_per_part, frames - first);
      if (file.size() != count * record_bytes(port)) {
        throw Error(files.back(), fmt::format("is {}: it has {} bytes, but its {} frames need {}",
                                              file.size() < count * record_bytes(port) ? "cut short" : "too long",
                                              file.size(), count, count * record_bytes(port)));
      }
      for (std::int64_t f = 0; f < count; f += count / 256 + 1) {
        Header const header = header_at(file, f * record_bytes(port));
        if (header.packets_caught <= 8 * header.packet_mask.size())
          all_packets_ = std::max(all_packets_, header.packets_caught);
      }
    }
  }

  RawMaster master_;
  std::vector<Port> ports_;
  std::uint32_t all_packets_ = 0;
};

}  // namespace

std::unique_ptr<FrameFile> open_raw_frames(std::filesystem::path const& master) {
  return std::make_unique<RawFrames>(master);
}

}  // namespace thresher::io::frames
