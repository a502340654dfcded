#include "clusters/pedestal_file.hpp"
#include "clusters/setup.hpp"

#include <thresher/io/option_name.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace thresher::jobs {
namespace {

using io::InputName;
using io::SmallArray;
using io::frames::FrameSource;
using io::frames::Rectangle;

/// Returns the region's part of `array`, which has planes of `whole`'s shape.
std::vector<double> cut_out(SmallArray const& array, Rectangle const& whole, Rectangle const& roi) {
  std::vector<double> values;
  for (auto plane = array.values.begin(); plane != array.values.end(); plane += whole.rows() * whole.cols()) {
    for (std::int64_t row = roi.y0; row < roi.y1; ++row) {
      values.insert(values.end(), plane + row * whole.cols() + roi.x0, plane + row * whole.cols() + roi.x1);
    }
  }
  return values;
}

SmallArray read_pixel_map(std::string const& name) {
  SmallArray map = SmallArray::read(InputName::parse(name), "pixel_map");
  if (map.shape.size() != 2 || map.values.empty())
    throw io::Error(map.where, "must have rows and columns, to be a pixel map");
  for (double const place : map.values) {
    if (place >= 0 && place < FrameSource::max_samples && place == std::trunc(place)) continue;
    throw io::Error(map.where, fmt::format("has the entry {}, which is no place in a frame", place));
  }
  return map;
}

}  // namespace

ClusterSetup::ClusterSetup(ClustersOptions const& options) : finder(options.finder), options_(options) {
  std::optional<SmallArray> map;
  first_ = FrameSource::open(InputName::parse(options.inputs.front()));
  whole = stored_ = {0, first_->cols, 0, first_->rows};
  receiver_roi = first_->receiver_roi;
  if (first_->detector == io::frames::Detector::eiger) flips_rows = first_->flips_rows;
  if (!options.maps.pixel_map.empty()) {
    map = read_pixel_map(options.maps.pixel_map);
    whole = {0, map->shape[1], 0, map->shape[0]};
    whole_pixel_map.assign(map->values.begin(), map->values.end());
    files.push_back(InputName::parse(options.maps.pixel_map).file);
  }
  roi = options.roi.value_or(whole);
  if (roi.x0 < 0 || roi.y0 < 0 || roi.cols() < 1 || roi.rows() < 1 || roi.x1 > whole.x1 || roi.y1 > whole.y1) {
    throw std::invalid_argument(fmt::format("{} {} {} {} {} is empty, or not within frames of {} columns and {} rows",
                                            io::option_name("roi"), roi.x0, roi.x1, roi.y0, roi.y1, whole.cols(),
                                            whole.rows()));
  }
  finder.rows = static_cast<int>(roi.rows());
  finder.cols = static_cast<int>(roi.cols());
  if (map) std::ranges::copy(cut_out(*map, whole, roi), std::back_inserter(finder.pixel_map));

  auto const count_in = [&](FrameRange const& range) {
    files.insert(files.end(), range.source->files.begin(), range.source->files.end());
    std::ranges::copy(conversion_notices(range.source->type, range.source->where), std::back_inserter(notices));
    return range.size();
  };
  for (std::size_t i = 0; i < options.inputs.size(); ++i) input_frames_.push_back(count_in(open_input(i)));
  read_maps();
  if (options.pedestal.empty()) {
    darks_ = FrameSource::open(InputName::parse(options.dark), true);
    FrameRange const range = darks();
    dark_frames_ = count_in(range);
    if (range.source->where == first_->where) notices.push_back(first_->where + " serves as both darks and input");
  } else {
    auto const group = find_pedestal(InputName::parse(options.pedestal));
    saved = read_pedestal(group, roi, receiver_roi);
    if (flips_rows) require_row_order(group, *flips_rows);
    finder.pedestal_frames = saved->frames;
    files.push_back(InputName::parse(options.pedestal).file);
  }
  try {
    finder.check();
  } catch (BadCalibration const& fault) {
    throw io::Error(options.maps.gain.empty() ? options.maps.gain_stages : options.maps.gain, fault.what());
  }
}

std::vector<double> ClusterSetup::read_map(std::string const& name, char const* usual_name, std::int64_t planes) {
  if (name.empty()) return {};
  files.push_back(InputName::parse(name).file);
  SmallArray array = SmallArray::read(InputName::parse(name), usual_name);
  auto const shape_of = [&](Rectangle const& area) {
    return planes == 1 ? std::vector{area.rows(), area.cols()} : std::vector{planes, area.rows(), area.cols()};
  };
  if (array.shape == shape_of(roi)) return std::move(array.values);
  if (array.shape == shape_of(whole)) return cut_out(array, whole, roi);
  throw io::Error(array.where, fmt::format("has the shape [{}], but the {} needs [{}]", fmt::join(array.shape, ", "),
                                           usual_name, fmt::join(shape_of(whole), ", ")));
}

void ClusterSetup::read_maps() {
  MapFiles const& maps = options_.maps;
  for (double const value : read_map(maps.mask, "mask", 1)) finder.mask.push_back(value != 0 ? 1 : 0);
  if (!finder.mask.empty() && std::ranges::count(finder.mask, 1) * 2 > std::ssize(finder.mask)) {
    notices.emplace_back("the mask hides most pixels; it must be 0 for those that are to be searched");
  }
  finder.gain = read_map(maps.gain, "gain", 1);
  if (maps.gain_stages.empty()) return;
  auto const stages = InputName::parse(maps.gain_stages);
  if (auto const group = io::hdf5::Node::open(stages); !group.is_group() || group.children().size() < 2) {
    throw io::Error(group.where(), "must hold the datasets 'pedestal' and 'gain', each [3, rows, columns]");
  }
  finder.gain_stages = {read_map(maps.gain_stages, "pedestal", 3), read_map(maps.gain_stages, "gain", 3)};
}

FrameRange ClusterSetup::checked(std::shared_ptr<FrameSource const> const& file, bool darks) const {
  bool const mapped = !options_.maps.pixel_map.empty();
  if (file->is_scrambled && !mapped) {
    throw io::Error(file->where, "has its samples in the order of the converters; give " +
                                     io::option_name("pixel_map") + ", as aare makes them");
  }
  if (mapped && file->rows * file->cols <= std::ranges::max(finder.pixel_map)) {
    throw io::Error(file->where,
                    fmt::format("has {} samples a frame, too few for the pixel map", file->rows * file->cols));
  }
  Rectangle const own{0, file->cols, 0, file->rows};
  if (mapped ? own.rows() * own.cols() != stored_.rows() * stored_.cols() : own != stored_) {
    throw io::Error(file->where, fmt::format("has frames of {} x {}, but {} has {} x {}", file->rows, file->cols,
                                             first_->where, stored_.rows(), stored_.cols()));
  }
  if (receiver_roi && file->receiver_roi && file->receiver_roi != receiver_roi)
    throw io::Error(file->where, "was taken with another receiver ROI than " + first_->where);
  if (file->detector == io::frames::Detector::eiger && flips_rows.value_or(file->flips_rows) != file->flips_rows) {
    throw io::Error(file->where, "has EIGER's rows in another order than " + first_->where +
                                     ", since only raw files are flipped; give all as raw files, or all as HDF5");
  }
  bool const has_words = working_type(file->type) == NumberType::of<std::uint16_t>();
  bool const calibrated = !options_.maps.gain_stages.empty();
  if (calibrated && !has_words) {
    throw io::Error(file->where,
                    "holds " + file->type.name() + ", but " + io::option_name("gain_stages") + " needs uint16");
  }
  return {file,
          {.region = mapped ? own : roi,
           .keep_incomplete = options_.keep_incomplete && !darks,
           .keep_flagged = options_.keep_incomplete && !darks},
          file->detector == io::frames::Detector::jungfrau && has_words && !calibrated};
}

std::vector<std::uint8_t> ClusterSetup::mask_for_reader(std::vector<std::uint8_t> const& mask) const {
  if (finder.pixel_map.empty()) return mask;
  std::vector<std::uint8_t> unused(stored_.rows() * stored_.cols(), 1);
  for (std::size_t pixel = 0; pixel < finder.pixel_map.size(); ++pixel) {
    if (mask.empty() || mask[pixel] == 0) unused[finder.pixel_map[pixel]] = 0;
  }
  return unused;
}

std::int64_t ClusterSetup::frames_in(Range inputs) const {
  return std::reduce(input_frames_.begin() + inputs.begin, input_frames_.begin() + inputs.end, dark_frames_);
}

FrameRange ClusterSetup::darks() const {
  FrameRange range = checked(darks_, true);
  range.sieve.mask = mask_for_reader(finder.mask);
  range.end = std::min(range.source->frames, options_.max_darks);
  return range;
}

FrameRange ClusterSetup::input(std::size_t i, Pedestal const& start) const {
  FrameRange range = open_input(i);
  std::vector<std::uint8_t> mask = finder.mask;
  mask.resize(start.sum.size());
  for (std::size_t pixel = 0; pixel < mask.size(); ++pixel) {
    if (std::isnan(start.sum[pixel])) mask[pixel] = 1;
  }
  range.sieve.mask = mask_for_reader(mask);
  range.sieve.skip_zeros = start.is_far_from_zero();
  return range;
}

FrameRange ClusterSetup::open_input(std::size_t i) const {
  FrameRange range = checked(i == 0 ? first_ : FrameSource::open(InputName::parse(options_.inputs[i])), false);
  range.begin = std::min(options_.first_frame, range.source->frames);
  range.end = range.begin + std::min(options_.max_frames, range.source->frames - range.begin);
  return range;
}

}  // namespace thresher::jobs
