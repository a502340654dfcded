#include "frames/packets.hpp"
#include "frames/stream_joiner.hpp"

#include <thresher/io/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace thresher::io::frames {
namespace {

/// Reads the whole numbers of a message's header.
class StreamHeader {
 public:
  StreamHeader(std::string_view text, std::string const& where) : where_(where) {
    constexpr std::size_t max_bytes = 1 << 16;
    auto const shallow = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) { return depth < 4; };
    if (text.size() <= max_bytes) fields_ = nlohmann::json::parse(text, shallow, false);
    if (!fields_.is_object()) throw Error(where_, "sent a message that does not start with a receiver's JSON header");
  }

  bool has(char const* key) const { return fields_.contains(key); }

  /// With an `element`, the key holds a pair.
  std::int64_t number(char const* key, std::int64_t low, std::int64_t high, int element = -1) const {
    auto const found = fields_.find(key);
    if (found != fields_.end() && (element < 0 || (found->is_array() && found->size() == 2))) {
      nlohmann::json const& value = element < 0 ? *found : (*found)[element];
      if (value.is_number_unsigned() && std::cmp_less_equal(value.get<std::uint64_t>(), high) && value >= low)
        return value;
    }
    throw Error(where_, fmt::format("sent a header whose '{}' is missing, or not from {} to {}", key, low, high));
  }

 private:
  std::string const& where_;
  nlohmann::json fields_;
};

StreamForm form_in(StreamHeader const& header, std::int64_t bytes, std::string const& where) {
  std::int64_t const bits = header.number("bitmode", 1, 64);
  if (bits != 8 && bits != 16 && bits != 32)
    throw Error(where, fmt::format("sends {}-bit samples; 8, 16 and 32 can be read", bits));
  // These numbers are slsDetector's own, in which 4 and 8 are the chip test boards.
  std::int64_t const type = header.number("detType", 0, 255);
  StreamForm form{bits / 8, 1, 1, 1, bytes / (bits / 8), detector_numbered(type), type == 4 || type == 8};
  if (!form.is_scrambled) {
    form.ports_across = header.number("detshape", 1, 64, 0);
    form.ports_down = header.number("detshape", 1, 64, 1);
    form.port_cols = header.number("shape", 1, 1 << 28, 0);
    form.port_rows = header.number("shape", 1, 1 << 16, 1);
  }
  if (bytes == 0 || bytes != form.port_bytes()) {
    throw Error(where, fmt::format("sent {} bytes for {} x {} samples of {} bits", bytes, form.port_rows,
                                   form.port_cols, bits));
  }
  if (form.rows() * form.cols() > FrameSource::max_samples)
    throw Error(where, "sends frames of more than 2^28 samples");
  return form;
}

}  // namespace

std::optional<StreamPart> StreamPart::parse(std::string_view text, Array const& samples, std::string const& where) {
  constexpr std::int64_t max_number = std::int64_t{1} << 62;
  StreamHeader const header(text, where);
  if (header.number("data", 0, 1) == 0) return std::nullopt;
  StreamPart part{.form = form_in(header, samples.bytes(), where),
                  .number = header.number("frameNumber", 0, max_number),
                  .is_complete = !header.has("completeImage") || header.number("completeImage", 0, 1) == 1,
                  .samples = samples};
  part.index = std::min(part.number, header.number("frameIndex", 0, max_number));
  if (StreamForm const& form = part.form; form.ports() > 1)
    part.port = header.number("row", 0, form.ports_down - 1) * form.ports_across +
                header.number("column", 0, form.ports_across - 1);
  return part;
}

void StreamFrame::place(bool flips_rows, std::span<std::byte> frame, FrameTag& tag) const {
  StreamForm const& form = parts.front().form;
  tag.number = parts.front().number;
  for (std::int64_t port = 0; port < form.ports(); ++port) {
    auto const part = std::ranges::find(parts, port, &StreamPart::port);
    bool const is_flipped = flips_rows && port / form.ports_across % 2 == 0;
    for (std::int64_t row = 0; row < form.port_rows; ++row) {
      std::int64_t const y = port / form.ports_across * form.port_rows + (is_flipped ? form.port_rows - 1 - row : row);
      std::int64_t const begin = y * form.cols() + port % form.ports_across * form.port_cols;
      if (part == parts.end()) {
        tag.lost.push_back({begin, begin + form.port_cols});
        continue;
      }
      auto const samples = bytes_of(part->samples.values(), {row, row + 1}, form.port_cols * form.sample_bytes);
      std::ranges::copy(samples, frame.begin() + begin * form.sample_bytes);
    }
    // The stream has no mask of packets, so only the receiver's padding shows which were lost.
    tag.is_flagged = tag.is_flagged || (part != parts.end() && !part->is_complete);
  }
}

void StreamJoiner::add(std::string_view header, Array const& samples) {
  auto part = StreamPart::parse(header, samples, where_);
  if (!part) {
    // An end before the first frame is that of an earlier acquisition.
    if (form && ++ended_ports_ == ports_) end();
    return;
  }
  if (part->form.ports() != ports_) {
    throw Error(where_, fmt::format("is a detector with {} ports; give the address of each, with commas between them",
                                    part->form.ports()));
  }
  if (form.value_or(part->form) != part->form) throw Error(where_, "changed the shape or the type of its frames");
  form = part->form;
  latest_.resize(ports_, -1);
  std::int64_t const number = part->number;
  std::int64_t& latest = latest_[part->port];
  if (number <= latest) throw Error(where_, fmt::format("sent frame {} after frame {}", number, latest));
  latest = number;
  if (number > released_) waiting_[number].parts.push_back(std::move(*part));

  // A port that has fallen silent must not make the others' parts pile up.
  std::int64_t const most_waiting = std::clamp<std::int64_t>((1 << 30) / (ports_ * form->port_bytes()), 16, 4096);
  std::int64_t const passed = std::ranges::min(latest_);
  while (!waiting_.empty() && (waiting_.begin()->first <= passed || std::ssize(waiting_) > most_waiting))
    release_oldest();
}

void StreamJoiner::end() {
  while (!waiting_.empty()) release_oldest();
  has_ended = true;
}

void StreamJoiner::release_oldest() {
  auto oldest = waiting_.extract(waiting_.begin());
  missed += released_ < 0 ? oldest.mapped().parts.front().index : oldest.key() - released_ - 1;
  released_ = oldest.key();
  ready.push_back(std::move(oldest.mapped()));
}

}  // namespace thresher::io::frames
