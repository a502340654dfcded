#include <thresher/io/error.hpp>
#include <thresher/io/frames/frame_reader.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace thresher::io::frames {
namespace {

using In = std::span<std::byte const>;

/// Returns false if an integer does not stay exact.
template <class T>
bool narrow(std::span<double const> values, bool integers, std::byte* out) {
  bool exact = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    auto const value =
        static_cast<T>(std::is_integral_v<T> ? std::min<double>(values[i], std::numeric_limits<T>::max()) : values[i]);
    exact = exact && (!integers || value == values[i]);
    std::memcpy(out + i * sizeof(T), &value, sizeof(T));
  }
  return exact;
}

void convert_frame(FrameFile const& file, Rectangle const& region, In frame, std::int64_t index, std::byte* out) {
  NumberType const type = working_type(file.type);
  bool const integers = file.type.kind != NumberType::Kind::real;
  std::vector<double> values(region.cols());
  for (std::int64_t row = region.y0; row < region.y1; ++row, out += region.cols() * type.bytes) {
    std::byte const* const from = &frame[(row * file.cols + region.x0) * file.type.bytes];
    if (type == file.type) {
      std::memmove(out, from, region.cols() * type.bytes);
      continue;
    }
    convert(file.type, from, std::span(values));
    auto const store = type.kind == NumberType::Kind::real ? narrow<float>
                       : type.bytes == 2                   ? narrow<std::uint16_t>
                                                           : narrow<std::uint32_t>;
    if (store(values, integers, out)) continue;
    throw Error(file.where, fmt::format("frame {} has a value in row {} that {} cannot hold", index, row, type.name()));
  }
}

void refuse_switched(FrameFile const& file, std::span<std::uint8_t const> mask, In frame, std::int64_t index) {
  std::span const words(reinterpret_cast<std::uint16_t const*>(frame.data()), frame.size() / 2);
  if (std::accumulate(words.begin(), words.end(), std::uint16_t{0}, std::bit_or<std::uint16_t>{}) < 1 << 14) return;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] < 1 << 14 || (!mask.empty() && mask[i] != 0)) continue;
    throw Error(file.where,
                fmt::format("frame {} has a JUNGFRAU pixel that switched its gain, as sample {}; give the calibration "
                            "with --gain-stages, or mask it",
                            index, i));
  }
}

}  // namespace

std::unique_ptr<FrameFile> FrameFile::open(InputName const& input, bool darks) {
  std::string const extension = lowercase(input.file.extension().string());
  if (extension == ".raw") throw Error(input.file, "is a part of an acquisition; name its NAME_master_INDEX.json");
  auto file = extension == ".json" ? open_raw_frames(input.file) : open_hdf5_frames(input, darks);
  if (file->rows < 1 || file->cols < 1 || file->rows > max_samples / file->cols) {
    throw Error(file->where,
                fmt::format("has frames of {} x {}, but must have 1 to 2^28 samples", file->rows, file->cols));
  }
  return file;
}

NumberType working_type(NumberType stored) {
  if (stored.kind != NumberType::Kind::unsigned_integer) return NumberType::of<float>();
  return stored.bytes <= 2 ? NumberType::of<std::uint16_t>() : NumberType::of<std::uint32_t>();
}

FramesRead read_frames(FrameFile const& file, ReadSettings const& settings, std::int64_t first, std::int64_t count,
                       std::span<std::byte> out) {
  std::int64_t const out_bytes = settings.region.rows() * settings.region.cols() * working_type(file.type).bytes;
  bool const in_place = working_type(file.type) == file.type && out_bytes == file.frame_bytes();
  auto const spare = std::make_unique_for_overwrite<std::byte[]>(in_place ? 0 : count * file.frame_bytes());
  std::span const stored(in_place ? out.data() : spare.get(), count * file.frame_bytes());
  std::vector<FrameTag> tags(count);
  file.read(first, stored, tags);

  FramesRead result;
  for (std::int64_t f = 0; f < count; ++f) {
    In const frame = stored.subspan(f * file.frame_bytes(), file.frame_bytes());
    if (is_all(frame, 0xFF)) {
      ++result.unwritten;
    } else if (tags[f].lost_packets && !settings.keep_incomplete) {
      ++result.incomplete;
    } else {
      auto const target = out.subspan(result.numbers.size() * out_bytes, out_bytes);
      if (target.data() != frame.data()) convert_frame(file, settings.region, frame, first + f, target.data());
      if (settings.refuse_switched) refuse_switched(file, settings.mask, target, first + f);
      result.zero += is_all(target, 0) ? 1 : 0;
      result.numbers.push_back(tags[f].number);
    }
  }
  return result;
}

}  // namespace thresher::io::frames
