#include <thresher/io/error.hpp>
#include <thresher/io/frames/prepare.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace thresher::io::frames {
namespace {

using In = std::span<std::byte const>;

/// Returns false if a value does not stay exact.
template <class T>
bool narrow(std::span<double const> values, std::byte* out) {
  bool exact = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    auto const value =
        static_cast<T>(std::is_integral_v<T> ? std::min<double>(values[i], std::numeric_limits<T>::max()) : values[i]);
    exact = exact && value == values[i];
    std::memcpy(out + i * sizeof(T), &value, sizeof(T));
  }
  return exact;
}

/// Converts as many samples as `spare` has room for. Returns false if an integer does not stay exact.
bool convert_row(NumberType stored, std::byte const* from, std::span<double> spare, std::byte* out) {
  NumberType const type = working_type(stored);
  bool const to_float = type.kind == NumberType::Kind::real;
  if (type == stored) {
    std::memmove(out, from, spare.size() * type.bytes);
  } else if (to_float && (stored.fits_float() || stored.kind == NumberType::Kind::real)) {
    convert(stored, from, std::span(reinterpret_cast<float*>(out), spare.size()));
  } else if (stored.bytes == 1) {
    std::copy_n(reinterpret_cast<std::uint8_t const*>(from), spare.size(), reinterpret_cast<std::uint16_t*>(out));
  } else {
    convert(stored, from, spare);
    return (to_float ? narrow<float> : type.bytes == 2 ? narrow<std::uint16_t> : narrow<std::uint32_t>)(spare, out);
  }
  return true;
}

void convert_frame(FrameSource const& source, Rectangle const& region, In frame, std::int64_t index, std::byte* out) {
  NumberType const type = working_type(source.type);
  std::vector<double> spare(region.cols());
  for (std::int64_t row = region.y0; row < region.y1; ++row, out += region.cols() * type.bytes) {
    if (convert_row(source.type, &frame[(row * source.cols + region.x0) * source.type.bytes], spare, out)) continue;
    throw Error(source.where,
                fmt::format("frame {} has a value in row {} that {} cannot hold", index, row, type.name()));
  }
}

void refuse_switched(FrameSource const& source, std::span<std::uint8_t const> mask, In frame, std::int64_t index) {
  std::span const words(reinterpret_cast<std::uint16_t const*>(frame.data()), frame.size() / 2);
  if (std::accumulate(words.begin(), words.end(), std::uint16_t{0}, std::bit_or<std::uint16_t>{}) < 1 << 14) return;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] < 1 << 14 || words[i] == 0xFFFF || (!mask.empty() && mask[i] != 0)) continue;
    throw Error(source.where,
                fmt::format("frame {} has a JUNGFRAU pixel that switched its gain, as sample {}; give the calibration "
                            "with {}, or mask it",
                            index, i, option_name("gain_stages")));
  }
}

/// Returns the same samples, counted within the region. Those outside it are left out.
Stretches within_region(Stretches const& samples, std::int64_t cols, Rectangle const& region) {
  Stretches inside;
  for (std::int64_t row = region.y0; row < region.y1 && !samples.empty(); ++row) {
    std::int64_t const begin = row * cols + region.x0;
    add_within(samples, {begin, begin + region.cols()}, (row - region.y0) * region.cols() - begin, inside);
  }
  return inside;
}

/// Says whether a sample with every bit set turns into an ordinary value, such as 255 or -1, in the working type.
bool hides_padding(NumberType stored) {
  NumberType const working = working_type(stored);
  return stored.kind != NumberType::Kind::real && (stored.kind != working.kind || stored.bytes != working.bytes);
}

/// Lists the padding that the finder could not see. A detector does measure a few such values side by side, so it takes
/// a whole row of them, or a long stretch.
void add_padding(FrameSource const& source, In frame, Stretches& absent) {
  constexpr std::int64_t shortest = 8;
  constexpr std::int64_t always_enough = 256;
  if (!hides_padding(source.type)) return;
  std::int64_t const least = std::clamp(source.cols, shortest, always_enough);
  std::int64_t const samples = source.rows * source.cols;
  auto const is_set = [&](std::int64_t i) { return is_all(bytes_of(frame, {i, i + 1}, source.type.bytes), 0xFF); };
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

bool any_is_used(Stretches const& samples, std::int64_t cols, Preparation const& settings) {
  Stretches const inside = within_region(samples, cols, settings.region);
  return settings.mask.empty() ? !inside.empty() : !holds_only(std::as_bytes(std::span(settings.mask)), inside, 1, 1);
}

}  // namespace

NumberType working_type(NumberType stored) {
  if (stored.kind != NumberType::Kind::unsigned_integer) return NumberType::of<float>();
  return stored.bytes <= 2 ? NumberType::of<std::uint16_t>() : NumberType::of<std::uint32_t>();
}

std::int64_t Preparation::frame_bytes(FrameSource const& source) const {
  return region.rows() * region.cols() * static_cast<std::int64_t>(working_type(source.type).bytes);
}

bool Preparation::keeps_form(FrameSource const& source) const {
  return working_type(source.type) == source.type && frame_bytes(source) == source.frame_bytes();
}

bool marks_single_samples(FrameSource const& source, Preparation const& settings) {
  return source.all_ones_are_absent || hides_padding(source.type) || settings.keep_incomplete ||
         any_is_used(source.gaps, source.cols, settings);
}

PreparedFrames prepare(FrameSource const& source, Preparation const& settings, std::int64_t first,
                       std::span<std::byte> stored, std::span<FrameTag> tags, std::span<std::byte> out) {
  std::int64_t const out_bytes = settings.frame_bytes(source);
  PreparedFrames result;
  for (std::int64_t f = 0; f < std::ssize(tags); ++f) {
    auto const frame = stored.subspan(f * source.frame_bytes(), source.frame_bytes());
    Stretches const lost = merged(std::move(tags[f].lost));
    tags[f].unread.insert(tags[f].unread.end(), lost.begin(), lost.end());
    add_padding(source, frame, tags[f].unread);
    Stretches const absent = merged(std::move(tags[f].unread));
    Stretches const present = complement(absent, {0, source.rows * source.cols});
    auto const target = out.subspan(result.numbers.size() * out_bytes, out_bytes);
    if (holds_only(frame, present, source.type.bytes, 0xFF)) {
      if (settings.keep_unwritten) {
        std::ranges::fill(target, std::byte{0xFF});
        result.numbers.push_back(tags[f].number);
      } else {
        ++result.unwritten;
      }
    } else if ((tags[f].is_flagged && !settings.keep_flagged) ||
               (!settings.keep_incomplete && any_is_used(lost, source.cols, settings))) {
      ++result.incomplete;
    } else if (settings.skip_zeros && holds_only(frame, present, source.type.bytes, 0)) {
      ++result.zero;
    } else {
      if (target.data() != frame.data()) {
        // What stands in an absent sample must not make the conversion fail.
        for (Stretch const& own : absent) std::ranges::fill(bytes_of(frame, own, source.type.bytes), std::byte{0});
        convert_frame(source, settings.region, frame, first + f, target.data());
      }
      for (Stretch const& own : within_region(absent, source.cols, settings.region))
        std::ranges::fill(bytes_of(target, own, working_type(source.type).bytes), std::byte{0xFF});
      if (settings.refuse_switched) refuse_switched(source, settings.mask, target, first + f);
      result.numbers.push_back(tags[f].number);
    }
  }
  return result;
}

PreparedFrames read_prepared(FrameSource const& source, Preparation const& settings, std::int64_t first,
                             std::int64_t count, std::span<std::byte> out) {
  if (count == 0) return {};
  bool const in_place = settings.keeps_form(source);
  auto const spare = std::make_unique_for_overwrite<std::byte[]>(in_place ? 0 : count * source.frame_bytes());
  std::span const stored(in_place ? out.data() : spare.get(), count * source.frame_bytes());
  std::vector<FrameTag> tags(count);
  source.read(first, stored, tags);
  return prepare(source, settings, first, stored, tags, out);
}

}  // namespace thresher::io::frames
