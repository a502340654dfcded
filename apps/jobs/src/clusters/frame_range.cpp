#include "clusters/frame_range.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

namespace thresher::jobs {

std::int64_t usual_batch(std::int64_t frame_bytes) {
  constexpr std::int64_t in_a_launch = 6;  // for the usual finder on a GPU
  std::int64_t const frames = std::clamp<std::int64_t>((8 << 20) / std::max<std::int64_t>(frame_bytes, 1), 1, 1024);
  return frames < in_a_launch ? frames : frames / in_a_launch * in_a_launch;
}

std::vector<std::string> conversion_notices(NumberType stored, std::string const& where) {
  if (stored.kind != NumberType::Kind::real || stored.fits_float()) return {};
  return {where + " holds float64, which is rounded to float32"};
}

std::string describe_fault(FrameFault const& fault, StoredForm const& form) {
  if (fault.kind == FrameFault::Kind::inexact) {
    return fmt::format("frame {} has a value in row {} that {} cannot hold", fault.frame,
                       form.first_row + fault.sample / form.region_cols, working_type(form.type).name());
  }
  return fmt::format(
      "frame {} has a JUNGFRAU pixel that switched its gain, as sample {}; give the calibration with {}, or mask it",
      fault.frame, fault.sample, io::option_name("gain_stages"));
}

engine::FrameFeed FrameRange::feed(bool unpacks) const {
  using Read = engine::FrameFeed::Read;
  io::frames::Rectangle const& region = sieve.region;
  StoredForm const form{source->type,  source->rows,    source->cols,
                        region.y0,     region.x0,       region.rows(),
                        region.cols(), refuse_switched, refuse_switched ? sieve.mask : std::vector<std::uint8_t>{}};
  io::frames::Sieve own = sieve;
  own.lists_absent = hides_padding(form.type);
  own.leaves_packed = unpacks;

  auto const read = [source = source, own](std::int64_t first, std::int64_t count, std::span<std::byte> out) {
    auto sifted = io::frames::read_sifted(*source, own, first, count, out);
    Read batch{sifted.batch, std::move(sifted.places)};
    batch.result.columns["frame_number"] = Array::owning(std::move(sifted.numbers));
    batch.result.totals.sums = {{"searched", {sifted.batch.frames}},
                                {"unwritten", {sifted.unwritten}},
                                {"incomplete", {sifted.incomplete}},
                                {"zero", {sifted.zero}}};
    return batch;
  };
  auto const refuse = [source = source, form](Read const& batch, FrameFault fault) {
    if (fault.kind == FrameFault::Kind::damaged) {
      // The host's decoder names the chunk and the cause.
      std::vector<std::byte> frames(batch.places.size() * source->frame_bytes());
      std::vector<io::frames::FrameTag> tags(batch.places.size());
      source->read(batch.places.front(), frames, tags);
      throw io::Error(source->where, fmt::format("a chunk among frames {} to {} is damaged: an LZ4 block is invalid",
                                                 batch.places.front(), batch.places.back()));
    }
    fault.frame = batch.places.at(fault.frame);
    throw io::Error(source->where, describe_fault(fault, form));
  };
  bool const single_samples =
      source->all_ones_are_absent || sieve.keep_incomplete || sieve.uses_any(source->gaps, form.cols);
  return {.form = form,
          .padding = single_samples ? Padding::single_samples : Padding::stretches,
          .begin = begin,
          .end = end,
          .batch_frames = usual_batch(form.frame_bytes()),
          .room = [source = source](std::int64_t count) { return io::frames::room_to_sift(*source, count); },
          .read = read,
          .refuse = refuse};
}

}  // namespace thresher::jobs
