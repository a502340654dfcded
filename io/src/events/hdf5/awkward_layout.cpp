// This file reads the buffers of an Awkward array, which a form in JSON describes.

#include "events/hdf5/layout.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace thresher::io::events {
namespace {

using nlohmann::json;

constexpr std::size_t max_form_bytes = 16 << 20;
constexpr int max_form_depth = 256;
constexpr std::size_t max_name_bytes = 1024;

/// Lists the names and forms of a record's fields.
using Record = std::vector<std::pair<std::string, json const*>>;

std::string kind_of(json const& form) { return form.at("class").get<std::string>(); }
bool is_record(json const& form) { return kind_of(form) == "RecordArray"; }
bool is_list(json const& form) { return kind_of(form) == "ListOffsetArray"; }

/// Returns what a chain of lists, masks and indices ends in.
json const& innermost(json const& form) {
  json const* inner = &form;
  while (inner->contains("content")) inner = &inner->at("content");
  return *inner;
}

/// Returns the fields of a form that is a record. A tuple has none.
Record record_of(json const& form) {
  Record record;
  if (!is_record(form)) return record;
  json const& contents = form.at("contents");
  if (!contents.is_object() && (!form.contains("fields") || form.at("fields").is_null())) return record;
  for (auto const& item : contents.items()) {
    record.emplace_back(contents.is_object() ? item.key() : form.at("fields").at(record.size()).get<std::string>(),
                        &item.value());
  }
  return record;
}

bool is_any_list(json const& form) { return kind_of(form).starts_with("List") || kind_of(form) == "RegularArray"; }

bool has_lists(json const& form) {
  return is_any_list(form) || (form.contains("content") && has_lists(form.at("content")));
}

/// Says whether the array is one collection, and not events that have collections.
bool is_bare_collection(json const& form) {
  Record const record = record_of(innermost(form));
  return has_lists(form) || (std::ranges::any_of(record, is_momentum, &Record::value_type::first) &&
                             std::ranges::all_of(record, [](auto const& field) { return has_lists(*field.second); }));
}

/// Lists the leaves of a form, and opens the buffers behind them.
class AwkwardLayout : public Container {
 public:
  explicit AwkwardLayout(hdf5::Node group) : Container(group.where()), group_(std::move(group)) {
    std::string const text = group_.text_attribute("form");
    if (text.size() > max_form_bytes) fail("its form exceeds the limit of 16 MiB");
    auto const limit_depth = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
      if (depth > max_form_depth) fail(fmt::format("its form nests deeper than the limit of {}", max_form_depth));
      return true;
    };
    explain_json([&] {
      form_ = json::parse(text, limit_depth);
      std::string const own = is_bare_collection(form_) ? group_.name() : "";
      add_leaves(form_, {own, Leaf::Kind::scalar, own}, {});
    });
  }

  std::string describe() const override { return "Awkward buffers"; }

  Collection open(Selection const& selection) const override {
    Collection collection{selection, events()};
    collection.is_empty = std::ranges::any_of(
        selection.leaves, [&](std::size_t leaf) { return leaves_[leaf].kind == Leaf::Kind::empty_list; });
    explain_json([&] {
      json const* list = nullptr;
      for (std::size_t const leaf : selection.leaves) {
        Nodes const& nodes = nodes_[leaf];
        std::string const& name = leaves_[leaf].name;
        if (nodes.odd_around_list != nullptr) refuse(*nodes.odd_around_list, name);
        if (std::exchange(list, nodes.list) != nodes.list) add_offsets(*list, collection);
        if (selection.field_count == 0 || collection.is_empty) continue;
        if (nodes.odd_within_list != nullptr) refuse(*nodes.odd_within_list, name);
        add_field(*nodes.values, name, collection);
      }
    });
    check_lengths(collection);
    return collection;
  }

 private:
  /// These parts of the form lead to a leaf. The odd ones are the first of a kind that cannot be read.
  struct Nodes {
    json const* odd_around_list = nullptr;
    json const* list = nullptr;
    json const* odd_within_list = nullptr;
    json const* values = nullptr;
  };

  std::int64_t events() const {
    std::int64_t const length = group_.integer_attribute("length");
    if (length < 0) fail(fmt::format("its length is {}", length));
    return length;
  }

  /// `leaf` and `nodes` hold what is known from the way to `form`.
  void add_leaves(json const& form, Leaf leaf, Nodes nodes) {
    if (leaf.name.size() > max_name_bytes) fail("a name in its form exceeds the limit of 1024 bytes");
    bool const is_within_list = nodes.list != nullptr;
    if (Record const record = record_of(form); !record.empty()) {
      if (is_within_list && leaf.owner.empty()) leaf.owner = leaf.name;
      std::string const start = leaf.name.empty() ? "" : leaf.name + ".";
      for (auto const& [name, field] : record) {
        leaf.name = start + name;
        add_leaves(*field, leaf, nodes);
      }
      return;
    }
    json const*& odd = is_within_list ? nodes.odd_within_list : nodes.odd_around_list;
    if (odd == nullptr && kind_of(form) != "NumpyArray" && (is_within_list || !is_list(form))) odd = &form;
    if (!is_within_list && is_any_list(form)) nodes.list = &form;
    if (form.contains("content")) return add_leaves(form.at("content"), leaf, nodes);
    if (leaf.name.empty() || (is_record(form) && !is_within_list)) return;
    bool const is_empty = kind_of(form) == "EmptyArray" || (is_record(form) && form.at("contents").empty());
    if (is_within_list) leaf.kind = is_empty ? Leaf::Kind::empty_list : Leaf::Kind::list;
    nodes.values = &form;
    leaves_.push_back(std::move(leaf));
    nodes_.push_back(nodes);
  }

  static void check_lengths(Collection const& collection) {
    for (Boundaries const& offsets : collection.boundaries) {
      if (offsets.column->size() > collection.events) continue;
      throw Error(offsets.column->where(),
                  fmt::format("has {} offsets, but a length of {} needs {}", offsets.column->size(), collection.events,
                              collection.events + 1));
    }
    if (!collection.is_scalar) return;
    if (Column const& column = *collection.fields.at(0).values; column.size() < collection.events) {
      throw Error(column.where(), fmt::format("has {} values, but the length is {}", column.size(), collection.events));
    }
  }

  [[noreturn]] void fail(std::string const& cause) const { throw Error(group_.where(), cause); }

  template <class Work>
  void explain_json(Work const& work) const {
    try {
      work();
    } catch (json::exception const& fault) {
      std::string const cause = fault.what();
      fail("its attribute 'form' is not an Awkward form: " + cause.substr(cause.find(' ') + 1, 200));
    }
  }

  [[noreturn]] void refuse(json const& form, std::string const& what) const {
    std::string const kind = kind_of(form);
    bool const optional =
        kind.ends_with("maskedArray") || kind.ends_with("MaskedArray") || kind.ends_with("OptionArray");
    char const* const remedy = optional ? "ak.fill_none" : kind == "RegularArray" ? "ak.from_regular" : "ak.to_packed";
    fail(fmt::format("{} has a {} where numbers, a record or one plain list are needed; use {} before ak.to_buffers",
                     what, kind, remedy));
  }

  std::shared_ptr<Column const> buffer(json const& form, char const* role, std::optional<NumberType> type) const {
    return std::make_shared<hdf5::DatasetColumn>(group_.child(form.at("form_key").get<std::string>() + "-" + role),
                                                 type);
  }

  void add_offsets(json const& list, Collection& collection) const {
    auto const index = list.at("offsets").get<std::string>();
    if (index != "i32" && index != "u32" && index != "i64") fail(fmt::format("'{}' is no type of offsets", index));
    auto const type = NumberType::named((index.front() == 'u' ? "uint" : "int") + index.substr(1));
    collection.boundaries.push_back({Boundaries::Kind::window_offsets, buffer(list, "offsets", type)});
  }

  void add_field(json const& form, std::string const& what, Collection& collection) const {
    if (form.contains("inner_shape") && !form.at("inner_shape").empty()) fail(what + " has several values an object");
    auto const primitive = form.at("primitive").get<std::string>();
    auto const type = NumberType::named(primitive);
    if (!type && primitive != "float128")
      fail(fmt::format("{} holds {}, but real numbers are needed", what, primitive));
    collection.add_field(buffer(form, "data", type), collection.is_scalar ? 0 : collection.boundaries.size() - 1);
    collection.types.back().boolean = primitive == "bool" && collection.types.back().bytes == 1;
  }

  hdf5::Node group_;
  json form_;
  std::vector<Nodes> nodes_;
};

}  // namespace

bool is_awkward_group(hdf5::Node const& group) { return group.has_attribute("form") && group.has_attribute("length"); }

std::shared_ptr<Container const> awkward_layout(hdf5::Node const& group) {
  return std::make_shared<AwkwardLayout>(group);
}

}  // namespace thresher::io::events
