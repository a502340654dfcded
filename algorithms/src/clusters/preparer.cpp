// This file launches the kernels that a batch needs, which are none for plain frames of a working type.

#include "clusters/convert_kernel.hpp"

#include <thresher/clusters/preparer.hpp>
#include <thresher/codecs/bitshuffle.hpp>
#include <thresher/core/memory.hpp>

#include <utility>

namespace thresher {
namespace {

constexpr int damaged_flag = 0;
constexpr int sample_flag = 1;

template <class Exec>
auto no_fault_yet(Exec const& exec) {
  return to_device(exec, "thresher::clusters::first_fault", std::vector{detail::ConvertLaunch::no_fault});
}

int least_padding_of(StoredForm const& form) {
  if (!hides_padding(form.type)) return 0;
  return static_cast<int>(std::min(std::clamp<Index>(form.cols, 8, 256), form.rows * form.cols));
}

}  // namespace

template <class Exec>
FramePreparer<Exec>::FramePreparer(Exec const& exec)
    : exec_(exec),
      flags_(allocate_pinned<int, Exec>("thresher::clusters::faults", 2)),
      first_fault_(no_fault_yet(exec)) {
  flags_[damaged_flag] = flags_[sample_flag] = 0;
}

template <class Exec>
void FramePreparer<Exec>::expect(StoredForm const& form) {
  require(form.type.kind != NumberType::Kind::complex, "clusters: the frames are ", form.type.name());
  require(form.rows * form.cols <= 1 << 28, "clusters: a frame has more than 2^28 samples");
  require(std::min(form.first_row, form.first_col) >= 0 && form.first_row + form.region_rows <= form.rows &&
              form.first_col + form.region_cols <= form.cols,
          "clusters: the region is not within the frames");
  require(form.mask.empty() || std::ssize(form.mask) == form.region_rows * form.region_cols,
          "clusters: the mask has not the size of the region");
  fault();  // of a batch that was given up
  form_ = {form.type,      form.rows,        form.cols,        form.first_row,
           form.first_col, form.region_rows, form.region_cols, form.refuse_switched};
  mask_ = {};
  if (form.refuse_switched && !form.mask.empty()) mask_ = to_device(exec_, "thresher::clusters::mask", form.mask);
}

template <class Exec>
Array FramePreparer<Exec>::prepare(StoredBatch const& batch, std::byte const* data) {
  StoredForm const& form = form_;
  std::byte const* stored = data;
  if (batch.blocks > 0) {
    stored = detail::at_least(exec_, unpacked_, "thresher::clusters::unpacked", batch.frames * form.frame_bytes());
    codecs::unpack_blocks(exec_, batch, data, static_cast<int>(form.type.bytes), unpacked_.data(),
                          &flags_[damaged_flag]);
  }
  Array frames{
      const_cast<std::byte*>(stored), working_type(form.type), {batch.frames, form.region_rows, form.region_cols}};
  bool const converts = !form.is_ready() || batch.absent_at > 0;
  if (converts) frames.data = detail::at_least(exec_, converted_, "thresher::clusters::converted", frames.bytes());
  if (converts || form.refuse_switched) {
    auto const narrow = [](Index size) { return static_cast<int>(size); };
    detail::ConvertKernel<Exec> const kernel{
        {stored, converts ? converted_.data() : nullptr,
         batch.absent_at > 0 ? reinterpret_cast<std::uint8_t const*>(data + batch.absent_at) : nullptr,
         mask_.size() > 0 ? mask_.data() : nullptr, form.type, batch.frames, narrow(form.rows), narrow(form.cols),
         narrow(form.first_row), narrow(form.first_col), narrow(form.region_rows), narrow(form.region_cols),
         least_padding_of(form), form.refuse_switched, &flags_[sample_flag], first_fault_.data()}};
    detail::launch_teams(exec_, "thresher::clusters::convert",
                         detail::divide_up(kernel.pieces(), detail::ConvertKernel<Exec>::TeamType::warps), kernel);
  }
  may_fail_ = batch.blocks > 0 || form.refuse_switched || (hides_padding(form.type) && !form.type.fits_float());
  if (may_fail_) done_.record(exec_);
  return frames;
}

template <class Exec>
std::optional<FrameFault> FramePreparer<Exec>::fault() {
  if (!std::exchange(may_fail_, false)) return std::nullopt;
  done_.wait();
  std::optional<FrameFault> found;
  if (std::exchange(flags_[sample_flag], 0) != 0) {
    auto const sample = static_cast<Index>(to_host(exec_, std::exchange(first_fault_, no_fault_yet(exec_))).front());
    Index const samples = form_.region_rows * form_.region_cols;
    found = {form_.refuse_switched ? FrameFault::Kind::switched : FrameFault::Kind::inexact, sample / samples,
             sample % samples};
  }
  // What a damaged block leaves unset may look like any other fault.
  return std::exchange(flags_[damaged_flag], 0) != 0 ? FrameFault{} : found;
}

#define THRESHER_INSTANTIATE(Exec) template class FramePreparer<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
