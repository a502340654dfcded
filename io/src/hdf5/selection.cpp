#include "hdf5/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace thresher::io::hdf5 {
namespace {

constexpr std::int64_t max_irregular_runs = 1 << 24;
constexpr double max_position = 0x1p60;

[[noreturn]] void refuse_misfit(std::vector<std::int64_t> const& shape, std::string const& where) {
  throw Error(
      where, fmt::format("has the shape [{}], which a virtual dataset's mapping does not fit", fmt::join(shape, ", ")));
}

void require_fit(Selection::Pattern const& pattern, std::vector<std::int64_t> const& shape, std::string const& where) {
  double span = 1;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    Selection::Axis const& axis = pattern.axes[d];
    std::int64_t const whole_blocks = axis.size / axis.block;
    double const reach =
        static_cast<double>(axis.start) + static_cast<double>(axis.stride) * (static_cast<double>(whole_blocks) + 1);
    span *= std::max(d == 0 ? reach : 1, static_cast<double>(axis.extent));
    if (axis.start < 0 || axis.size < 0 || axis.stride < axis.block || reach > max_position || span > max_position ||
        (d > 0 && axis.size > 0 && axis.place_of(axis.size - 1) >= axis.extent)) {
      refuse_misfit(shape, where);
    }
  }
}

std::int64_t at_most_max_position(hsize_t value) {
  return static_cast<std::int64_t>(std::min(value, static_cast<hsize_t>(max_position)));
}

}  // namespace

std::int64_t Selection::Axis::count_before(std::int64_t place) const {
  std::int64_t const distance = std::max<std::int64_t>(place - start, 0);
  return std::min(distance / stride * block + std::min(distance % stride, block), size);
}

std::optional<Selection::Pattern> Selection::pattern_of(hid_t space, std::vector<std::int64_t> const& shape,
                                                        std::string const& where) {
  Lock const lock;
  Pattern pattern;
  if (H5S_sel_type const type = H5Sget_select_type(space); type != H5S_SEL_HYPERSLABS) {
    for (std::int64_t const extent : shape) {
      std::int64_t const block = std::max<std::int64_t>(extent, 1);
      pattern.axes.push_back({extent, 0, block, block, type == H5S_SEL_ALL ? extent : 0});
    }
    require_fit(pattern, shape, where);
    return pattern;
  }
  if (H5Sget_simple_extent_ndims(space) != std::ssize(shape)) refuse_misfit(shape, where);
  if (H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;

  std::vector<hsize_t> start(shape.size());
  auto stride = start;
  auto count = start;
  auto block = start;
  check(H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()), where, unreadable);
  for (std::size_t d = 0; d < shape.size(); ++d) {
    std::int64_t const side = std::max<std::int64_t>(at_most_max_position(block[d]), 1);
    Axis axis{shape[d], at_most_max_position(start[d]), count[d] == 1 ? side : at_most_max_position(stride[d]), side,
              static_cast<std::int64_t>(
                  std::min(static_cast<double>(count[d]) * static_cast<double>(block[d]), max_position))};
    if (axis.stride < axis.block) refuse_misfit(shape, where);
    if (count[d] == H5S_UNLIMITED || block[d] == H5S_UNLIMITED) {
      pattern.unlimited = d;
      axis.size = axis.count_before(axis.extent);
      if (block[d] == H5S_UNLIMITED) axis.stride = axis.block = std::max<std::int64_t>(axis.size, 1);
    }
    pattern.axes.push_back(axis);
  }
  require_fit(pattern, shape, where);
  return pattern;
}

Selection::Selection(Pattern const& pattern) : size_(1) {
  for (Axis axis : pattern.axes) {
    size_ *= axis.size;
    if (axis.stride == axis.block || axis.size <= axis.block)
      axis.stride = axis.block = std::max<std::int64_t>(axis.size, 1);
    if (axes_.empty() || axis.size < axis.extent || size_ == 0) {
      axes_.push_back(axis);
      continue;
    }
    // An axis that is selected whole joins the one before it, so that runs are as long as they can be.
    Axis& outer = axes_.back();
    for (std::int64_t* const value : {&outer.extent, &outer.start, &outer.stride, &outer.block, &outer.size})
      *value *= axis.extent;
  }
}

Selection::Selection(hid_t space, std::vector<std::int64_t> const& shape, std::string const& where) {
  Lock const lock;
  std::size_t const rank = shape.size();
  hsize_t const blocks = check(H5Sget_select_hyper_nblocks(space), where, unreadable);
  auto const require_few = [&](std::size_t runs) {
    if (runs <= max_irregular_runs) return;
    throw Error(where, "is in a virtual dataset's irregular mapping of more than the limit of 2^24 pieces");
  };
  require_few(blocks);
  std::vector<hsize_t> corners(2 * rank * blocks);
  check(H5Sget_select_hyper_blocklist(space, 0, blocks, corners.data()), where, unreadable);
  for (std::size_t first = 0; first < corners.size(); first += 2 * rank) {
    Pattern box;
    for (std::size_t d = 0; d < rank; ++d) {
      std::int64_t const start = at_most_max_position(corners[first + d]);
      std::int64_t const side = std::max<std::int64_t>(at_most_max_position(corners[first + rank + d]) - start, 0) + 1;
      box.axes.push_back({shape[d], start, side, side, side});
    }
    require_fit(box, shape, where);
    Selection const block(box);
    for (std::int64_t k = 0; k < block.size(); k += runs_.back().size()) {
      runs_.push_back(block.run_at(k));
      require_few(runs_.size());
    }
  }
  runs_ = merged(std::move(runs_));
  for (Stretch const& run : runs_) before_.push_back(std::exchange(size_, size_ + run.size()));
}

std::int64_t Selection::count_before(std::int64_t position) const {
  if (size_ == 0) return 0;
  if (axes_.empty()) {
    auto const next = std::ranges::upper_bound(runs_, position, {}, &Stretch::end);
    return next == runs_.end() ? size_ : before_[next - runs_.begin()] + std::max(position, next->begin) - next->begin;
  }
  // It goes from the last axis to the first. What lies further in counts only if this axis selects the place.
  std::int64_t count = 0;
  std::int64_t inner = 1;
  for (std::size_t d = axes_.size(); d-- > 0;) {
    Axis const& axis = axes_[d];
    std::int64_t const place = d == 0 ? position : position % axis.extent;
    std::int64_t const before = axis.count_before(place);
    count = before * inner + (axis.count_before(place + 1) > before ? count : 0);
    inner *= axis.size;
    if (d > 0) position /= axis.extent;
  }
  return count;
}

Stretch Selection::run_at(std::int64_t k) const {
  if (axes_.empty()) {
    auto const run = std::ranges::upper_bound(before_, k) - before_.begin() - 1;
    return {runs_[run].begin + k - before_[run], runs_[run].end};
  }
  Axis const& last = axes_.back();
  std::int64_t const length = std::min(last.block - k % last.size % last.block, last.size - k % last.size);
  std::int64_t position = 0;
  std::int64_t pitch = 1;
  for (std::size_t d = axes_.size(); d-- > 0;) {
    position += axes_[d].place_of(k % axes_[d].size) * pitch;
    pitch *= axes_[d].extent;
    k /= axes_[d].size;
  }
  return {position, position + length};
}

Stretches Selection::footprint(std::int64_t frame) const {
  if (size_ == 0) return {};
  // A pattern is the same in every frame that it touches.
  std::int64_t const end = axes_.empty() ? size_ : count_before((run_at(0).begin / frame + 1) * frame);
  Stretches places;
  for (std::int64_t k = 0; k < end;) {
    Stretch const run = run_at(k);
    std::int64_t const begin = run.begin % frame;
    places.push_back({begin, std::min(begin + run.size(), frame)});
    places.push_back({0, std::min(begin + run.size() - frame, frame)});
    k += run.size();
  }
  return merged(std::move(places));
}

}  // namespace thresher::io::hdf5
