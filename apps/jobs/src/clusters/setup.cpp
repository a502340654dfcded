#include "clusters/pedestal_file.hpp"
#include "clusters/resume.hpp"
#include "clusters/setup.hpp"

#include <thresher/io/input_file.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/output_file.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <numeric>

namespace thresher::jobs {
namespace {

using io::InputName;
using io::SmallArray;
using io::frames::FrameSource;
using io::frames::FrameStream;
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
  if (!std::filesystem::exists(InputName::parse(name).file)) {
    auto const known = PixelMap::named(name);
    if (!known) throw io::Error(name, fmt::format("is neither a file nor one of {}", fmt::join(PixelMap::names, ", ")));
    return {name, {known->rows, known->cols}, {known->places.begin(), known->places.end()}};
  }
  SmallArray map = SmallArray::read(InputName::parse(name), "pixel_map");
  if (map.shape.size() != 2 || map.values.empty())
    throw io::Error(map.where, "must have rows and columns, to be a pixel map");
  for (double const place : map.values) {
    if (place >= 0 && place < FrameSource::max_samples && place == std::trunc(place)) continue;
    throw io::Error(map.where, fmt::format("has the entry {}, which is no place in a frame", place));
  }
  return map;
}

/// Throws now for a wrong name, which would otherwise show only when the acquisition has begun, and cost it.
void try_files_before_waiting(ClustersOptions const& options) {
  for (std::string const& name : {options.maps.mask, options.maps.gain, options.maps.gain_stages}) {
    if (!name.empty()) io::InputFile const map(InputName::parse(name).file);
  }
  for (auto const& path : std::array<std::filesystem::path, 2>{options.output.path, options.live}) {
    if (path.empty() || options.execution.ranks.rank > 0) continue;
    io::OutputFile const trial(path, io::format_named_by(path).value_or(io::OutputFormat::hdf5),
                               options.output.overwrite);
  }
}

}  // namespace

ClusterSetup::ClusterSetup(ClustersOptions const& options, Callbacks const& callbacks)
    : finder(options.finder), options_(options) {
  std::optional<SmallArray> map;
  open_first(callbacks);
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
  if (!options.dark.empty()) {
    if (!darks_) darks_ = FrameSource::open(InputName::parse(options.dark), true);
    count_in(darks());
    if (darks_->where == first_->where) notices.push_back(first_->where + " serves as both darks and input");
  } else {
    read_saved_pedestal();
  }
  try {
    finder.check();
  } catch (BadCalibration const& fault) {
    throw io::Error(options.maps.gain.empty() ? options.maps.gain_stages : options.maps.gain, fault.what());
  }
}

void ClusterSetup::open_first(Callbacks const& callbacks) {
  std::string const& name = options_.inputs.front();
  if (!FrameStream::is_address(name)) {
    first_ = FrameSource::open(InputName::parse(name));
    return;
  }
  // The darks say what the frames will be, so that the pedestal can be ready before the first one comes.
  if (!options_.dark.empty()) darks_ = FrameSource::open(InputName::parse(options_.dark), true);
  if (!darks_) try_files_before_waiting(options_);
  first_ = stream = FrameStream::subscribe(name, darks_.get(), [&] { callbacks.report(0, 0); });
}

void ClusterSetup::read_saved_pedestal() {
  if (!options_.pedestal.empty()) {
    auto const group = find_pedestal(InputName::parse(options_.pedestal));
    saved = read_pedestal(group, roi, receiver_roi);
    if (flips_rows) require_row_order(group, *flips_rows);
    finder.pedestal_frames = saved->frames;
    files.push_back(InputName::parse(options_.pedestal).file);
    if (auto const reference = group.try_child("state/reference");
        reference && reference->shape() == group.child("state/sum").shape())
      saved_reference = SmallArray::of(*reference).values;
  } else if (!options_.maps.gain_stages.empty()) {
    if (auto const stages = io::hdf5::Node::open(InputName::parse(options_.maps.gain_stages));
        !stages.try_child("noise"))
      throw io::Error(stages.where(),
                      "has no dataset 'noise', and so cannot stand for darks; give " + io::option_name("dark"));
    saved = pedestal_of(finder, finder.gain_stages.pedestal, read_map(options_.maps.gain_stages, "noise", 3));
  }
  if (options_.common_mode.empty()) {
    saved_reference.clear();
  } else if (saved && saved_reference.empty()) {
    saved_reference = saved->mean();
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
                                     io::option_name("pixel_map") + ", such as moench03");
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
  return std::reduce(input_frames_.begin() + inputs.begin, input_frames_.begin() + inputs.end);
}

FrameRange ClusterSetup::darks() const {
  FrameRange range = checked(darks_, true);
  range.sieve.mask = mask_for_reader(finder.mask);
  range.end = std::min(range.source->frames, options_.max_darks);
  return range;
}

FrameRange ClusterSetup::input(std::size_t i, Pedestal const& start) const {
  FrameRange range = open_input(i);
  if (start.sum.empty()) {
    range.refuse_switched = false;
    range.sieve.skip_zeros = true;
    return range;
  }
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

Correction ClusterSetup::correction(std::vector<double> const& mean) const {
  GainStages const& stages = finder.gain_stages;
  Correction result{finder.rows, finder.cols, stages.pedestal, stages.gain.empty() ? finder.gain : stages.gain,
                    finder.pixel_map};
  result.pedestal.resize(std::max(mean.size(), stages.pedestal.size()));
  for (std::size_t i = 0; i < result.pedestal.size(); ++i) {
    std::size_t const pixel = i % mean.size();
    if (i == pixel) result.pedestal[i] = mean[pixel];
    if (std::isnan(mean[pixel]) || (!finder.mask.empty() && finder.mask[pixel] != 0)) result.pedestal[i] = NAN;
  }
  if (!options_.common_mode.empty()) result.common_mode = CommonMode::parse(options_.common_mode);
  return result;
}

void check_frame_usage(ClustersOptions const& options) {
  require(!options.inputs.empty(), "there are no inputs");
  require(options.dark.empty() || options.pedestal.empty(), "give either ", io::option_name("dark"), " or ",
          io::option_name("pedestal"));
  require(options.maps.gain.empty() || options.maps.gain_stages.empty(), "give either ", io::option_name("gain"),
          " or ", io::option_name("gain_stages"));
  require(options.first_frame >= 0 && options.max_frames >= 0 && options.max_darks >= 0,
          "a range of frames is negative");
  require(options.batch_frames >= 0 && options.batch_frames <= ClustersOptions::max_batch_frames, "batch_frames is ",
          options.batch_frames);
  require(options.readers >= 0 && options.readers <= ClustersOptions::max_readers, "readers is ", options.readers);
  if (!options.common_mode.empty()) CommonMode::parse(options.common_mode);
  auto const place_of = [](std::filesystem::path const& path) { return weakly_canonical(absolute(path)); };
  require(
      options.live.empty() || options.output.path.empty() || place_of(options.live) != place_of(options.output.path),
      io::option_name("live"), " needs another file than the output");
  require(!FrameStream::is_address(options.dark), "the darks must be a file, and not a stream");
  if (std::ranges::none_of(options.inputs, FrameStream::is_address)) return;
  require(options.inputs.size() == 1, "a stream must be the only input; put commas between the addresses of its ports");
  require(!options.execution.verify && options.first_frame == 0,
          "a stream can be read only once and from its start, so "
          "it takes neither ",
          io::option_name("verify"), " nor ", io::option_name("first_frame"));
}

ClustersOptions completed(ClustersOptions options) {
  if (!options.pedestal.empty()) take_over_options(options);
  if (options.maps.has_gain() && !options.given.contains("range"))
    options.finder.spectrum.high = SpectrumBins::high_in_kev;
  return options;
}

Callbacks sparing_a_stream(Callbacks callbacks, std::function<ClusterSetup const*()> setup) {
  if (!callbacks.cancelled) return callbacks;
  callbacks.cancelled = [cancelled = callbacks.cancelled, setup = std::move(setup)] {
    if (!cancelled()) return false;
    FrameStream* const stream = setup() == nullptr ? nullptr : setup()->stream.get();
    if (stream == nullptr || stream->received() == 0) return true;
    stream->stop();
    return false;
  };
  return callbacks;
}

}  // namespace thresher::jobs
