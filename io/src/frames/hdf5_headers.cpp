#include "frames/hdf5_headers.hpp"
#include "frames/hdf5_stack.hpp"

#include <thresher/core/letter_case.hpp>

#include <fmt/format.h>

#include <regex>

namespace thresher::io::frames {
namespace {

using hdf5::Node;

constexpr char const* detector_path = "/entry/instrument/detector";

std::optional<Node> member_named(Node const& group, std::vector<std::string> const& names) {
  for (std::string const& name : group.children()) {
    std::string plain = lowercase(name);
    std::ranges::replace(plain, '_', ' ');
    if (std::ranges::count(names, plain) > 0) return group.child(name);
  }
  return std::nullopt;
}

bool can_grow(Node const& dataset) {
  hdf5::Lock const lock;
  std::vector<hsize_t> limits(dataset.shape().size());
  H5Sget_simple_extent_dims(hdf5::Handle(H5Dget_space(dataset.id())), nullptr, limits.data());
  return limits.front() == H5S_UNLIMITED;
}

/// slsReceiver describes the detector only in NAME_master_INDEX.h5, not in NAME_virtual_INDEX.h5 or the ports' files.
std::optional<Node> detector_group(Node const& group) {
  if (auto own = group.try_child(detector_path)) return own;
  static std::regex const of_receiver(R"((.*)_(?:virtual|d\d+_f\d+)_(\d+\.h5))");
  std::filesystem::path const path = group.physical_file();
  std::string const name = path.filename();
  std::smatch match;
  if (!std::regex_match(name, match, of_receiver)) return std::nullopt;
  auto const master = path.parent_path() / match.format("$1_master_$2");
  return std::filesystem::exists(master) ? Node::open({master, ""}).try_child(detector_path) : std::nullopt;
}

Detector detector_of(Node const& group, std::optional<Node> const& detector, std::int64_t frames) {
  // SwissFEL names a JUNGFRAU's group JF01T03V01 and the like.
  std::string said = lowercase(group.name());
  if (said.size() > 2 && said.starts_with("jf") && said[2] >= '0' && said[2] <= '9') return Detector::jungfrau;
  for (char const* const name : {"Detector Type", "detector type", "description", "type"}) {
    if (auto const field = detector ? detector->try_child(name) : std::nullopt) said += field->text().value_or("");
    if (detector && detector->has_attribute(name)) said += detector->text_attribute(name);
  }
  if (Detector const named = detector_named(said); named != Detector::other) return named;

  // Each of slsReceiver's headers has the detector's type as a number.
  auto const column = member_named(group, {"detector type"});
  if (!column || !column->is_dataset() || !hdf5::delivery_of(*column)) return Detector::other;
  SideColumn const types(group, {"detector type"}, 0);
  for (std::int64_t const type : types.numbers(0, std::min(frames, PacketCheck::sampled_frames))) {
    if (Detector const numbered = detector_numbered(type); numbered != Detector::other) return numbered;
  }
  return Detector::other;
}

}  // namespace

SideColumn::SideColumn(Node const& group, std::vector<std::string> const& names, std::int64_t frames,
                       std::size_t text_bytes) {
  auto const node = member_named(group, names);
  if (!node || !node->is_dataset() || node->shape().empty()) return;
  auto const shape = node->shape();
  hdf5::Delivery delivery{{NumberType::Kind::unsigned_integer, text_bytes}, hdf5::stored_type(*node)};
  if (hdf5::Lock const lock; text_bytes > 0 && H5Tget_size(delivery.memory_type) != text_bytes) return;
  if (text_bytes == 0) delivery = numbers_of(*node);
  // A column that is still being written may lag behind the data.
  if (shape.size() > 2 || (shape[0] < frames && !can_grow(*node)) ||
      (shape.size() == 2 && (shape[1] < 1 || shape[1] > 4096))) {
    throw Error(node->where(), fmt::format("does not have a value for each of the {} frames", frames));
  }
  ports_ = shape.size() == 2 ? shape[1] : 1;
  type_ = delivery.type;
  storage_ = hdf5::Storage::open(*node, delivery, hdf5::Unwritten::all_ones);
  frames_ = storage_->size() / ports_;
}

SideColumn::Stored SideColumn::read(std::int64_t first, std::int64_t count) const {
  if (!exists()) return {};
  std::int64_t const present = std::clamp<std::int64_t>(frames_ - first, 0, count) * ports_;
  Stored stored{std::vector(count * ports_ * type_.bytes, std::byte{0xFF}), {{present, count * ports_}}};
  auto const holes = storage_->read_with_holes(first * ports_, std::span(stored.bytes).first(present * type_.bytes));
  for (Stretches const* const own : {&holes.lost, &holes.gaps})
    add_within(*own, {0, frames_ * ports_}, -first * ports_, stored.unwritten);
  return stored;
}

std::vector<std::int64_t> SideColumn::numbers(std::int64_t first, std::int64_t count) const {
  Stored const stored = read(first, count);
  std::vector<std::int64_t> values(stored.bytes.size() / type_.bytes, -1);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    auto const own = bytes_of(std::span(stored.bytes), {i, i + 1}, type_.bytes);
    // A short counter does reach its highest value, but in a long one that is a fill value.
    if (type_.bytes < 4 || !is_all(own, 0xFF)) convert(type_, own.data(), std::span(&values[i], 1));
  }
  for (Stretch const& own : stored.unwritten) std::fill_n(values.begin() + own.begin, own.size(), -1);
  return values;
}

std::optional<std::int64_t> detector_setting(Node const& detector, std::string const& name) {
  auto const node = member_named(detector, {name});
  auto const delivery = node && node->is_dataset() ? hdf5::delivery_of(*node) : std::nullopt;
  if (!node || !delivery || hdf5::count_elements(node->shape(), node->where()) != 1) return std::nullopt;
  hdf5::Lock const lock;
  std::int64_t value = 0;
  hdf5::check(H5Dread(node->id(), H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value), node->where(),
              hdf5::unreadable);
  return value;
}

std::optional<Rectangle> receiver_roi_in(Node const& detector) {
  // The upper ends are inclusive, and all are -1 without an ROI.
  auto const edge = [&](char const* name) {
    return std::clamp<std::int64_t>(detector_setting(detector, std::string("receiver roi ") + name).value_or(-1), -1,
                                    1 << 30);
  };
  Rectangle const roi{edge("xmin"), edge("xmax") + 1, edge("ymin"), edge("ymax") + 1};
  bool const is_set = std::min(roi.x0, roi.y0) >= 0 && std::min(roi.rows(), roi.cols()) > 0 && roi.x1 < 1 << 30;
  return is_set ? std::optional(roi) : std::nullopt;
}

DetectorNotes notes_on_detector(Node const& group, FrameSource const& file) {
  auto const detector = detector_group(group);
  DetectorNotes notes;
  notes.readout.detector = detector_of(group, detector, file.frames);
  if (!detector || !detector->is_group()) return notes;
  notes.readout.rows = detector_setting(*detector, "number of rows").value_or(0);
  notes.readout.is_padded = detector_setting(*detector, "frame padding") != 0;
  if (auto const fast = detector_setting(*detector, "ten giga enable")) notes.readout.ten_gigabit = *fast != 0;
  notes.is_scrambled = detector_setting(*detector, "analog samples").has_value();
  auto const roi = receiver_roi_in(*detector);
  if (roi && roi->cols() == file.cols && roi->rows() == file.rows) notes.receiver_roi = roi;
  return notes;
}

}  // namespace thresher::io::frames
