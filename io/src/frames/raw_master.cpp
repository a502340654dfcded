#include "frames/raw_master.hpp"
#include "frames/text_master.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/io/input_file.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <regex>

namespace thresher::io::frames {
namespace {

using nlohmann::json;

constexpr std::int64_t max_master_bytes = 1 << 20;
constexpr int max_depth = 32;

/// Reads an object of the master, whose keys differ in letter case between releases.
class Fields {
 public:
  Fields(json const& object, std::string where) : object_(object), where_(std::move(where)) {
    if (!object.is_object()) throw Error(where_, "is not an slsDetector master: an object is expected");
  }

  json const* find(std::string const& key) const {
    for (auto entry = object_.begin(); entry != object_.end(); ++entry) {
      if (lowercase(entry.key()) == lowercase(key) && !entry->is_null()) return &*entry;
    }
    return nullptr;
  }

  json const& at(std::string const& key) const {
    if (json const* const value = find(key)) return *value;
    throw Error(where_, fmt::format("has no '{}'", key));
  }

  Fields group(std::string const& key) const { return {at(key), fmt::format("{}, '{}'", where_, key)}; }

  std::int64_t number(std::string const& key, std::int64_t low, std::int64_t high) const {
    json const& value = at(key);
    if (value.is_number() && value >= low && value <= high && value == value.get<std::int64_t>()) return value;
    throw Error(where_, fmt::format("'{}' is {:.40}, but must be a whole number from {} to {}", key,
                                    value.dump(-1, ' ', true, json::error_handler_t::replace), low, high));
  }

  std::optional<std::int64_t> number_if_any(std::string const& key, std::int64_t low, std::int64_t high) const {
    return find(key) == nullptr ? std::nullopt : std::optional(number(key, low, high));
  }

 private:
  json const& object_;
  std::string where_;
};

json parse(std::filesystem::path const& path) {
  InputFile const file(path);
  if (file.size() < 0 || file.size() > max_master_bytes) throw Error(path, "is no master file of at most 1 MiB");
  std::string const text = file.text(max_master_bytes);
  if (lowercase(path.extension().string()) == ".raw") return parse_text_master(text);
  try {
    return json::parse(text, [&](int depth, json::parse_event_t, json&) {
      if (depth > max_depth) throw Error(path, fmt::format("nests deeper than the limit of {}", max_depth));
      return true;
    });
  } catch (json::exception const& fault) {
    std::string const cause = fault.what();
    throw Error(path, "is not JSON: " + cause.substr(cause.find(' ') + 1, 160));
  }
}

/// Reads the receiver's ROI. Its upper ends are inclusive, and all ones stands for no limit.
Rectangle receiver_roi(Fields const& master, Rectangle const& whole, std::string const& where) {
  json const* roi = master.find("Receiver Roi");
  if (json const* const list = master.find("Receiver Rois"); list != nullptr && list->is_array() && !list->empty()) {
    if (list->size() > 1) throw Error(where, "has several receiver ROIs; only one can be read");
    roi = &list->front();
  }
  if (roi == nullptr) return whole;
  Fields const fields(*roi, where + ", the receiver ROI");
  auto const edge = [&](char const* key, std::int64_t unset, std::int64_t low, std::int64_t high) {
    return fields.at(key) == -1 || fields.at(key) == 0xFFFFFFFF ? unset : fields.number(key, low, high);
  };
  std::int64_t const x0 = edge("xmin", 0, 0, whole.x1 - 1);
  std::int64_t const y0 = edge("ymin", 0, 0, whole.y1 - 1);
  return {x0, edge("xmax", whole.x1 - 1, x0, whole.x1 - 1) + 1, y0, edge("ymax", whole.y1 - 1, y0, whole.y1 - 1) + 1};
}

void read_shape(Fields const& fields, std::string const& where, RawMaster& master) {
  std::int64_t const bits = fields.number_if_any("Dynamic Range", 1, 64).value_or(16);
  if (bits != 8 && bits != 16 && bits != 32)
    throw Error(where, fmt::format("has {}-bit samples; 8, 16 and 32 can be read", bits));
  std::int64_t const sample_bytes = master.readout.sample_bytes = bits / 8;
  char const* const size_key = fields.find("Image Size") != nullptr ? "Image Size" : "Image Size in bytes";
  std::int64_t const image_bytes = fields.number(size_key, 1, FrameSource::max_samples);
  if (master.is_scrambled) {
    if (image_bytes % sample_bytes != 0)
      throw Error(where, fmt::format("'{}' is no whole number of samples", size_key));
    master.ports_across = master.ports_down = master.port_rows = 1;
    master.port_cols = image_bytes / sample_bytes;
    return;
  }
  master.port_cols = fields.group("Pixels").number("x", 1, 1 << 16);
  master.port_rows = fields.group("Pixels").number("y", 1, 1 << 16);
  master.readout.port_samples = master.port_rows * master.port_cols;
  if (fields.find("Geometry") != nullptr) {
    master.ports_across = fields.group("Geometry").number("x", 1, RawMaster::max_ports_a_side);
    master.ports_down = fields.group("Geometry").number("y", 1, RawMaster::max_ports_a_side);
    Rectangle const whole{0, master.ports_across * master.port_cols, 0, master.ports_down * master.port_rows};
    if (Rectangle const kept = receiver_roi(fields, whole, where); kept != whole) master.receiver_roi = kept;
  }
  if (!master.receiver_roi && image_bytes != master.readout.port_samples * sample_bytes) {
    throw Error(where, fmt::format("'{}' is {}, which is not that of {} x {} samples of {} bits", size_key, image_bytes,
                                   master.port_rows, master.port_cols, bits));
  }
}

}  // namespace

RawMaster RawMaster::read(std::filesystem::path const& path) {
  std::string const stem = path.stem();
  auto const mark = lowercase(stem).rfind("_master_");
  bool const is_json = lowercase(path.extension().string()) == ".json";
  if (mark == std::string::npos) {
    throw Error(path, is_json ? "must be named NAME_master_INDEX.json, which leads to its raw files"
                              : "is a part of an acquisition; name its NAME_master_INDEX.json or .raw");
  }
  json const contents = parse(path);
  Fields const fields(contents, path);
  RawMaster master;
  master.prefix = path.parent_path() / stem.substr(0, mark);
  master.index = stem.substr(mark + 8);

  json const* const named = fields.find("Detector Type");
  std::string const type = named != nullptr && named->is_string() ? lowercase(named->get<std::string>()) : "";
  master.is_scrambled = fields.find("Analog Samples") != nullptr || type.find("chiptestboard") != std::string::npos;
  master.has_packet_masks = is_json || fields.find("Packets Caught Mask") != nullptr;
  master.readout.detector = detector_named(type);
  master.readout.rows = fields.number_if_any("Number of rows", 0, 1 << 16).value_or(0);
  master.readout.is_padded = fields.number_if_any("Frame Padding", 0, 1) != 0;
  if (auto const fast = fields.number_if_any("Ten Giga", 0, 1)) master.readout.ten_gigabit = *fast == 1;
  read_shape(fields, path, master);
  constexpr std::int64_t most = std::int64_t{1} << 32;
  master.frames = fields.number("Frames in File", 0, most);
  master.frames_per_part = fields.number("Max Frames Per File", 0, most);
  return master;
}

std::map<std::int64_t, PortParts> list_port_files(std::filesystem::path const& prefix, std::string const& ending) {
  // An acquisition of one frame had no _f before release 5.
  static std::regex const numbers(R"(_d(\d{1,4})(?:_f(\d{1,15}))?)");
  std::filesystem::path const folder = prefix.parent_path();
  std::string const start = prefix.filename();
  std::map<std::int64_t, PortParts> ports;
  std::error_code error;
  for (auto const& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, error)) {
    std::string const name = entry.path().filename();
    if (name.size() < start.size() + ending.size() || !name.starts_with(start) || !name.ends_with(ending)) continue;
    std::string const middle = name.substr(start.size(), name.size() - start.size() - ending.size());
    if (std::smatch match; std::regex_match(middle, match, numbers))
      ports[std::stoll(match[1])][match[2].matched ? std::stoll(match[2]) : 0] = folder / name;
  }
  if (error) throw Error(folder, "cannot be searched for the ports' files: " + error.message());
  return ports;
}

std::filesystem::path RawMaster::part(std::int64_t port, std::int64_t number) const {
  return fmt::format("{}_d{}_f{}_{}.raw", prefix.string(), port, number, index);
}

}  // namespace thresher::io::frames
