#include <thresher/io/block_packer.hpp>
#include <thresher/io/frames/sieve.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace thresher::io::frames {
namespace {

bool holds_only(std::span<std::byte const> frame, Stretches const& samples, std::size_t sample_bytes, int byte) {
  return std::ranges::all_of(samples, [&](Stretch own) { return is_all(bytes_of(frame, own, sample_bytes), byte); });
}

/// Returns the size of a bit for each sample of so many frames.
std::int64_t bytes_for_bits(FrameSource const& source, std::int64_t frames) {
  return (frames * source.rows * source.cols + 7) / 8;
}

void set_bits(std::span<std::byte> bits, Stretch range) {
  for (std::int64_t i = range.begin; i < range.end;) {
    std::int64_t const count = std::min(8 - i % 8, range.end - i);
    bits[i / 8] |= static_cast<std::byte>(((1 << count) - 1) << i % 8);
    i += count;
  }
}

/// Sifts frames that are at the start of a buffer.
class Sifter {
 public:
  Sifter(FrameSource const& source, Sieve const& sieve, std::span<std::byte> buffer, std::int64_t count)
      : source_(source), sieve_(sieve), buffer_(buffer), count_(count) {}

  void take(std::int64_t f, std::int64_t place, FrameTag tag) {
    Stretches const lost = merged(std::move(tag.lost));
    tag.unread.insert(tag.unread.end(), lost.begin(), lost.end());
    Stretches const absent = merged(std::move(tag.unread));
    Stretches const present = complement(absent, {0, source_.rows * source_.cols});
    if (holds_only(frame(f), present, source_.type.bytes, 0xFF)) {
      ++result_.unwritten;
    } else if ((tag.is_flagged && !sieve_.keep_flagged) ||
               (!sieve_.keep_incomplete && sieve_.uses_any(lost, source_.cols))) {
      ++result_.incomplete;
    } else if (sieve_.skip_zeros && holds_only(frame(f), present, source_.type.bytes, 0)) {
      ++result_.zero;
    } else {
      std::int64_t const kept = result_.batch.frames++;
      if (kept != f) std::ranges::copy(frame(f), frame(kept).begin());
      for (Stretch const& own : absent) mark(kept, own);
      result_.numbers.push_back(tag.number);
      result_.places.push_back(place);
    }
  }

  SiftedFrames finish() {
    StoredBatch& batch = result_.batch;
    batch.bytes = batch.absent_at > 0 ? batch.absent_at + bytes_for_bits(source_, batch.frames)
                                      : batch.frames * source_.frame_bytes();
    return std::move(result_);
  }

 private:
  std::span<std::byte> frame(std::int64_t f) const { return bytes_of(buffer_, {f, f + 1}, source_.frame_bytes()); }

  void mark(std::int64_t f, Stretch samples) {
    if (!sieve_.lists_absent) {
      std::ranges::fill(bytes_of(frame(f), samples, source_.type.bytes), std::byte{0xFF});
      return;
    }
    std::int64_t const end_of_frames = count_ * source_.frame_bytes();
    auto const bits = buffer_.subspan(end_of_frames, bytes_for_bits(source_, count_));
    if (std::exchange(result_.batch.absent_at, end_of_frames) == 0) std::ranges::fill(bits, std::byte{0});
    std::int64_t const before = f * source_.rows * source_.cols;
    set_bits(bits, {before + samples.begin, before + samples.end});
  }

  FrameSource const& source_;
  Sieve const& sieve_;
  std::span<std::byte> buffer_;
  std::int64_t count_;
  SiftedFrames result_;
};

}  // namespace

bool Sieve::uses_any(Stretches const& samples, std::int64_t cols) const {
  Stretches inside;
  for (std::int64_t row = region.y0; row < region.y1 && !samples.empty(); ++row) {
    std::int64_t const begin = row * cols + region.x0;
    add_within(samples, {begin, begin + region.cols()}, (row - region.y0) * region.cols() - begin, inside);
  }
  return mask.empty() ? !inside.empty() : !holds_only(std::as_bytes(std::span(mask)), inside, 1, 1);
}

std::int64_t room_to_sift(FrameSource const& source, std::int64_t count) {
  // The room for the bits also serves packed frames that have grown a little, and their table.
  return count * source.frame_bytes() + bytes_for_bits(source, count) + 4096;
}

SiftedFrames read_sifted(FrameSource const& source, Sieve const& sieve, std::int64_t first, std::int64_t count,
                         std::span<std::byte> out) {
  if (count == 0) return {};
  if (BlockPacker packer(out); sieve.leaves_packed) {
    SiftedFrames whole{.numbers = std::vector<std::int64_t>(count), .places = std::vector<std::int64_t>(count)};
    if (source.read_packed(first, packer, whole.numbers)) {
      whole.batch = packer.finish(count);
      std::iota(whole.places.begin(), whole.places.end(), first);
      return whole;
    }
  }
  std::vector<FrameTag> tags(count);
  source.read(first, out.first(count * source.frame_bytes()), tags);
  Sifter sifter(source, sieve, out, count);
  for (std::int64_t f = 0; f < count; ++f) sifter.take(f, first + f, std::move(tags[f]));
  return sifter.finish();
}

}  // namespace thresher::io::frames
