// This file stores a Record as MessagePack, with the sums in one dataset beside it.

#include "events/record.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/io/hdf5/column.hpp>

#include <libdeflate.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace thresher::jobs {
namespace {

using Stored = nlohmann::json;
using analysis::Compiled;

constexpr int record_format = 1;
constexpr char const* record_path = "/analysis/record";
constexpr char const* sums_path = "/analysis/sums";

// Each of these lists the members that are stored, for both directions.
auto members(Range& x) { return std::tie(x.begin, x.end); }
auto members(NumberType& x) { return std::tie(x.kind, x.bytes, x.boolean); }
auto members(SourceRecord& x) { return std::tie(x.name, x.events, x.analysed, x.generated, x.is_skipped); }
auto members(analysis::AxisLabel& x) { return std::tie(x.text, x.categories, x.names); }
auto members(events::Recipe::Output& x) { return std::tie(x.name, x.type, x.has_sizes); }
auto members(events::Recipe::Histogram& x) {
  return std::tie(x.name, x.options.axes, x.options.weighted, x.variations);
}
auto members(Compiled::Cut& x) { return std::tie(x.name, x.region); }
auto members(Compiled::Table& x) { return std::tie(x.name, x.attributes, x.is_skim); }
auto members(Compiled& x) {
  return std::tie(x.recipe.histograms, x.recipe.outputs, x.cuts, x.is_weighted, x.axes, x.tables);
}
auto members(analysis::Sample& x) {
  return std::tie(x.name, x.process, x.variation, x.is_data, x.cross_section, x.sum_of_weights);
}
auto members(SampleRecord& x) { return std::tie(x.sample, x.sources, x.compiled, x.checksums); }
auto members(Record& x) {
  return std::tie(x.text, x.is_dilepton, x.uses_entry, x.luminosity, x.stretch, x.skips_unreadable, x.part, x.parts,
                  x.samples);
}
template <class First, class Second>
auto members(std::pair<First, Second>& x) {
  return std::tie(x.first, x.second);
}

using Attribute = std::variant<std::int64_t, double, std::string>;

template <class T>
constexpr bool is_simply_stored = std::is_scalar_v<T> || std::is_same_v<T, std::string>;

template <class T>
Stored stored(T const& value) {
  Stored list = Stored::array();
  if constexpr (is_simply_stored<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Attribute>) {
    return std::visit([](auto const& own) { return Stored(own); }, value);
  } else if constexpr (std::is_same_v<T, jagged::Bins>) {
    std::vector<double> const& edges = value.edges();
    list.push_back(value.are_equal() ? value.size() : 0);
    list.push_back(value.are_equal() ? std::vector{edges.front(), edges.back()} : edges);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) list.push_back(stored(*value));
  } else if constexpr (std::is_same_v<T, std::vector<events::Recipe::Histogram>>) {
    // Whether a run sums the generator weights depends on its own files.
    for (auto const& element : value) {
      if (element.name != Compiled::generator_weights) list.push_back(stored(element));
    }
  } else if constexpr (std::ranges::range<T>) {
    for (auto const& element : value) list.push_back(stored(element));
  } else {
    std::apply([&](auto const&... each) { (list.push_back(stored(each)), ...); }, members(const_cast<T&>(value)));
  }
  return list;
}

template <class T>
void restore(Stored const& from, T& value) {
  if constexpr (is_simply_stored<T>) {
    from.get_to(value);
  } else if constexpr (std::is_same_v<T, Attribute>) {
    value = from.is_string()         ? Attribute(from.get<std::string>())
            : from.is_number_float() ? Attribute(from.get<double>())
                                     : Attribute(from.get<std::int64_t>());
  } else if constexpr (std::is_same_v<T, std::vector<jagged::Bins>>) {
    for (Stored const& axis : from) {
      auto const edges = axis.at(1).get<std::vector<double>>();
      value.push_back(axis.at(0) == 0 ? jagged::Bins::between(edges)
                                      : jagged::Bins::equal(axis.at(0), edges.at(0), edges.at(1)));
    }
  } else if constexpr (requires { value.has_value(); }) {
    if (!from.empty()) restore(from.at(0), value.emplace());
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (Stored const& entry : from) restore(entry.at(1), value[entry.at(0).get<std::string>()]);
  } else if constexpr (std::ranges::range<T>) {
    for (Stored const& element : from) restore(element, value.emplace_back());
  } else {
    std::size_t next = 0;
    std::apply([&](auto&... each) { (restore(from.at(next++), each), ...); }, members(value));
  }
}

template <class T>
std::uint32_t checksum_of(std::span<T const> values, std::uint32_t before = 0) {
  return values.empty() ? before : libdeflate_crc32(before, values.data(), values.size_bytes());
}

}  // namespace

std::vector<std::int64_t> SampleRecord::offsets() const {
  std::vector<std::int64_t> all{0};
  for (SourceRecord const& source : sources) all.push_back(all.back() + std::max<std::int64_t>(source.events, 0));
  return all;
}

std::int64_t SampleRecord::analysed_events() const {
  std::int64_t events = 0;
  for (SourceRecord const& source : sources) events += source.is_skipped ? 0 : source.analysed.size();
  return events;
}

bool have_same_layout(SampleRecord const& a, SampleRecord const& b) {
  return stored(a.sample) == stored(b.sample) &&
         (!a.compiled || !b.compiled || (stored(a.compiled) == stored(b.compiled) && a.checksums == b.checksums));
}

void store_record(Record const& record, Totals const& totals, io::hdf5::Writer& writer) {
  // Zeros at the end are left out, so that the file does not tell how the work was shared.
  std::map<std::string, std::int64_t> sizes;
  std::int64_t all = 0;
  for (auto const& [name, words] : totals.sums) {
    if (name == engine::Events::stored_bytes || name.starts_with(Record::damaged)) continue;
    auto size = std::ssize(words);
    while (size > 0 && words[size - 1] == 0) --size;
    if (size > 0) all += sizes[name] = size;
  }
  writer.reserve(sums_path, NumberType::of<std::int64_t>(), all);
  std::uint32_t checksum = 0;
  for (std::int64_t first = 0; auto const& [name, size] : sizes) {
    auto const words = std::span(totals.sums.at(name)).first(size);
    writer.write(sums_path, std::exchange(first, first + size), words);
    checksum = checksum_of(words, checksum);
  }
  std::vector<std::uint8_t> const bytes = Stored::to_msgpack(Stored::array({stored(record), stored(sizes), checksum}));
  writer.dataset(record_path, bytes);
  writer.attribute(record_path, "format", std::int64_t{record_format});
  writer.attribute(record_path, "checksum", std::int64_t{checksum_of(std::span(bytes))});
}

Record load_record(std::filesystem::path const& file, Totals& totals) {
  auto const root = io::hdf5::Node::open({file, ""});
  auto const node = root.has_attribute("thresher_format") ? root.try_child(record_path) : std::nullopt;
  if (!node || node->integer_attribute("format") != record_format)
    throw io::Error(file, "is no result of thresher events that this release can merge");
  auto const expect = [&](bool holds) {
    if (!holds) throw io::Error(file, "is damaged: its record under /analysis fails its checksum");
  };
  io::hdf5::DatasetColumn const packed(*node);
  expect(packed.size() <= static_cast<std::int64_t>(std::filesystem::file_size(node->physical_file())));
  std::vector<std::uint8_t> bytes(packed.size());
  packed.read(0, std::span(bytes));
  expect(checksum_of<std::uint8_t>(bytes) == node->integer_attribute("checksum"));
  Stored const whole = Stored::from_msgpack(bytes);
  Record record;
  std::map<std::string, std::int64_t> sizes;
  restore(whole.at(0), record);
  restore(whole.at(1), sizes);
  io::hdf5::DatasetColumn const sums(root.child(sums_path));
  std::uint32_t checksum = 0;
  for (std::int64_t first = 0; auto const& [name, size] : sizes) {
    expect(first + size <= sums.size());
    Totals one;
    std::vector<std::int64_t>& words = one.sums[name];
    words.resize(size);
    sums.read(std::exchange(first, first + size), std::span(words));
    checksum = checksum_of<std::int64_t>(words, checksum);
    totals.add(one);
  }
  expect(whole.at(2) == checksum);
  return record;
}

}  // namespace thresher::jobs
