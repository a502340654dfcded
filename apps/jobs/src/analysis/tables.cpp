#include "analysis/tables.hpp"

#include <thresher/io/events/names.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstring>

namespace thresher::jobs::analysis {
namespace {

std::string key_of(Compiled::Column const& column) {
  if (column.name == io::events::plain_field) return column.group;
  return column.group.empty() || column.name.empty() ? column.group + column.name
                                                     : fmt::format("{}.{}", column.group, column.name);
}

struct Dataset {
  std::string path;
  NumberType type;
  /// Set where sizes come, and offsets go.
  std::optional<std::int64_t> last_offset;
};

}  // namespace

TableSink table_sink(Compiled const& compiled, Append append) {
  std::vector<Dataset> datasets;
  for (auto const& table : compiled.tables) {
    for (auto const& column : table.columns) {
      bool const is_sizes = column.name.empty();
      std::string const path = fmt::format("/{}/{}{}", table.name, key_of(column),
                                           !table.is_skim ? ""
                                           : is_sizes     ? "-offsets"
                                                          : "-data");
      datasets.push_back(
          {path, type_of(compiled.program.buffers[column.buffer].type), is_sizes ? std::optional(0) : std::nullopt});
      std::vector<std::int64_t> const start(is_sizes ? 1 : 0);
      append(path, datasets.back().type, std::as_bytes(std::span(start)));
    }
  }
  // Copies of the sink go on from the same offsets.
  auto const shared = std::make_shared<std::vector<Dataset>>(std::move(datasets));
  return [shared, append = std::move(append)](auto columns) {
    for (std::size_t c = 0; c < shared->size(); ++c) {
      auto& [path, type, last_offset] = (*shared)[c];
      if (!last_offset || columns[c].empty()) {
        append(path, type, columns[c]);
        continue;
      }
      std::vector<std::int64_t> offsets(columns[c].size() / sizeof(std::int64_t));
      std::memcpy(offsets.data(), columns[c].data(), columns[c].size());
      for (std::int64_t& offset : offsets) offset = *last_offset += offset;
      append(path, type, std::as_bytes(std::span(offsets)));
    }
  };
}

std::string form_of(Compiled::Table const& skim, detail::Program const& program) {
  using Json = nlohmann::ordered_json;
  Json const no_fields{{"class", "RecordArray"}, {"contents", Json::object()}};
  Json form = no_fields;
  for (auto const& column : skim.columns) {
    if (column.name.empty()) {
      form["contents"][column.group] = {
          {"class", "ListOffsetArray"}, {"offsets", "i64"}, {"content", no_fields}, {"form_key", key_of(column)}};
      continue;
    }
    Json& owner = column.group.empty() ? form : form["contents"].emplace(column.group, Json(no_fields)).first.value();
    Json& record = owner.contains("content") ? owner["content"] : owner;
    Json& leaf = column.name == io::events::plain_field ? record : record["contents"][column.name];
    leaf = {{"class", "NumpyArray"},
            {"primitive", type_of(program.buffers[column.buffer].type).name()},
            {"form_key", key_of(column)}};
  }
  return form.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace thresher::jobs::analysis
