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
    if (words[i] < 1 << 14 || words[i] == 0xFFFF || (!mask.empty() && mask[i] != 0)) continue;
    throw Error(file.where,
                fmt::format("frame {} has a JUNGFRAU pixel that switched its gain, as sample {}; give the calibration "
                            "with --gain-stages, or mask it",
                            index, i));
  }
}

/// The same samples, counted within the region. Those outside it are left out.
Stretches within_region(Stretches const& samples, std::int64_t cols, Rectangle const& region) {
  Stretches inside;
  for (std::int64_t row = region.y0; row < region.y1 && !samples.empty(); ++row) {
    std::int64_t const begin = row * cols + region.x0;
    add_within(samples, {begin, begin + region.cols()}, (row - region.y0) * region.cols() - begin, inside);
  }
  return inside;
}

/// Whether a sample with every bit set turns into an ordinary value, such as 255 or -1, in the working type.
bool hides_padding(NumberType stored) {
  NumberType const working = working_type(stored);
  return stored.kind != NumberType::Kind::real && (stored.kind != working.kind || stored.bytes != working.bytes);
}

/// Lists the padding that the finder could not see. A detector does measure a few such values side by side, so it takes
/// a whole row of them, or a long stretch.
void add_padding(FrameFile const& file, In frame, Stretches& absent) {
  constexpr std::int64_t shortest = 8;
  constexpr std::int64_t always_enough = 256;
  if (!hides_padding(file.type)) return;
  std::int64_t const least = std::clamp(file.cols, shortest, always_enough);
  std::int64_t const samples = file.rows * file.cols;
  auto const is_set = [&](std::int64_t i) { return is_all(bytes_of(frame, {i, i + 1}, file.type.bytes), 0xFF); };
  for (std::int64_t i = least - 1; i < samples; i += least) {
    if (!is_set(i)) continue;
    Stretch run{i, i + 1};
    while (run.begin > 0 && is_set(run.begin - 1)) --run.begin;
    while (run.end < samples && is_set(run.end)) ++run.end;
    if (run.size() >= least) absent.push_back(run);
    i = run.end;
  }
}

bool holds_only(In frame, Stretches const& samples, std::size_t sample_bytes, int byte) {
  return std::ranges::all_of(samples, [&](Stretch own) { return is_all(bytes_of(frame, own, sample_bytes), byte); });
}

bool any_is_used(Stretches const& samples, std::int64_t cols, ReadSettings const& settings) {
  Stretches const inside = within_region(samples, cols, settings.region);
  return settings.mask.empty() ? !inside.empty() : !holds_only(std::as_bytes(std::span(settings.mask)), inside, 1, 1);
}

}  // namespace

bool FrameFile::is_raw(std::filesystem::path const& path) {
  std::string const extension = lowercase(path.extension().string());
  return extension == ".json" || extension == ".raw";
}

std::unique_ptr<FrameFile> FrameFile::open(InputName const& input, bool darks) {
  return is_raw(input.file) ? open_raw_frames(input.file) : open_hdf5_frames(input, darks);
}

void FrameFile::check_size() const {
  if (rows < 1 || cols < 1 || rows > max_samples / cols)
    throw Error(where, fmt::format("has frames of {} x {}, but must have 1 to 2^28 samples", rows, cols));
}

NumberType working_type(NumberType stored) {
  if (stored.kind != NumberType::Kind::unsigned_integer) return NumberType::of<float>();
  return stored.bytes <= 2 ? NumberType::of<std::uint16_t>() : NumberType::of<std::uint32_t>();
}

bool marks_single_samples(FrameFile const& file, ReadSettings const& settings) {
  return file.all_ones_are_absent || hides_padding(file.type) || settings.keep_incomplete ||
         any_is_used(file.gaps, file.cols, settings);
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
    auto const frame = stored.subspan(f * file.frame_bytes(), file.frame_bytes());
    Stretches const lost = merged(std::move(tags[f].lost));
    tags[f].unread.insert(tags[f].unread.end(), lost.begin(), lost.end());
    add_padding(file, frame, tags[f].unread);
    Stretches const absent = merged(std::move(tags[f].unread));
    Stretches const present = complement(absent, {0, file.rows * file.cols});
    if (holds_only(frame, present, file.type.bytes, 0xFF)) {
      ++result.unwritten;
    } else if ((tags[f].is_flagged && !settings.keep_flagged) ||
               (!settings.keep_incomplete && any_is_used(lost, file.cols, settings))) {
      ++result.incomplete;
    } else if (settings.skip_zeros && holds_only(frame, present, file.type.bytes, 0)) {
      ++result.zero;
    } else {
      auto const target = out.subspan(result.numbers.size() * out_bytes, out_bytes);
      if (target.data() != frame.data()) {
        // What stands in an absent sample must not make the conversion fail.
        for (Stretch const& own : absent) std::ranges::fill(bytes_of(frame, own, file.type.bytes), std::byte{0});
        convert_frame(file, settings.region, frame, first + f, target.data());
      }
      for (Stretch const& own : within_region(absent, file.cols, settings.region))
        std::ranges::fill(bytes_of(target, own, working_type(file.type).bytes), std::byte{0xFF});
      if (settings.refuse_switched) refuse_switched(file, settings.mask, target, first + f);
      result.numbers.push_back(tags[f].number);
    }
  }
  return result;
}

}  // namespace thresher::io::frames
