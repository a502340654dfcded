#include <thresher/io/events/layout.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace thresher::io::events {
namespace {

using nlohmann::json;

constexpr std::size_t max_form_bytes = 16 << 20;
constexpr int max_form_depth = 256;

struct Record {
  std::vector<std::string> names;
  std::vector<json const*> forms;
};

std::string kind_of(json const& form) { return form.at("class").get<std::string>(); }
bool is_record(json const& form) { return kind_of(form) == "RecordArray"; }
bool is_list(json const& form) { return kind_of(form) == "ListOffsetArray"; }

/// What a chain of lists, masks and indices ends in.
json const& innermost(json const& form) {
  json const* inner = &form;
  while (inner->contains("content")) inner = &inner->at("content");
  return *inner;
}

/// The fields of a form that is a record. A tuple has none.
Record record_of(json const& form) {
  Record record;
  if (!is_record(form)) return record;
  json const& contents = form.at("contents");
  if (!contents.is_object() && (!form.contains("fields") || form.at("fields").is_null())) return record;
  std::size_t i = 0;
  for (auto const& item : contents.items()) {
    record.names.push_back(contents.is_object() ? item.key() : form.at("fields").at(i++).get<std::string>());
    record.forms.push_back(&item.value());
  }
  return record;
}

bool has_lists(json const& form) {
  std::string const kind = kind_of(form);
  return kind.starts_with("List") || kind == "RegularArray" ||
         (form.contains("content") && has_lists(form.at("content")));
}

bool has_lists_within(Record const& record) {
  return !record.forms.empty() && std::ranges::all_of(record.forms, [](json const* form) { return has_lists(*form); });
}

class AwkwardLayout : public Layout {
 public:
  explicit AwkwardLayout(hdf5::Node group) : group_(std::move(group)) {
    std::string const text = group_.text_attribute("form");
    if (text.size() > max_form_bytes) fail("its form exceeds the limit of 16 MiB");
    auto const limit_depth = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
      if (depth > max_form_depth) fail(fmt::format("its form nests deeper than the limit of {}", max_form_depth));
      return true;
    };
    explain_json([&] {
      form_ = json::parse(text, limit_depth);
      top_ = record_of(innermost(form_));
    });
  }

  std::string describe() const override { return "Awkward buffers"; }

  bool has(std::string const& collection) const override {
    return is_collection(group_.name(), collection) || std::ranges::any_of(top_.names, [&](std::string const& name) {
             // Not any field with the prefix: `electron_veto` is no collection.
             auto const field = field_of(name, collection).value_or("");
             return is_collection(name, collection) || field == "pt" || field == "eta" || field == "phi";
           });
  }

  Collection open(CollectionRequest const& request) const override {
    Collection collection{"", events()};
    explain_json([&] { find_collection(request, collection); });
    if (collection.is_empty) collection.fields.clear();
    if (collection.is_empty) collection.types.assign(request.fields.size(), NumberType::of<float>());
    for (Boundaries const& offsets : collection.boundaries) {
      if (offsets.column.size() > collection.events) continue;
      throw Error(offsets.column.where(), fmt::format("has {} offsets, but a length of {} needs {}",
                                                      offsets.column.size(), collection.events, collection.events + 1));
    }
    return collection;
  }

  Contents contents() const override {
    Contents contents;
    explain_json([&] {
      auto const is_momentum = [](std::string const& name) { return is_field(name, "pt") || is_field(name, "px"); };
      if (has_lists(form_) || (has_lists_within(top_) && std::ranges::any_of(top_.names, is_momentum))) {
        contents.collection(group_.name()).fields = top_.names;
        return;
      }
      for (std::size_t i = 0; i < top_.names.size(); ++i) add_contents(top_.names[i], *top_.forms[i], contents);
    });
    return contents;
  }

  Collection open_scalar(std::string const& name) const override {
    Collection collection{.name = name, .events = events(), .is_scalar = true};
    explain_json([&] {
      expect(is_record(form_), form_, "the array of events", "a RecordArray");
      for (std::size_t i = 0; i < top_.names.size() && collection.fields.empty(); ++i) {
        json const& form = *top_.forms[i];
        if (name == top_.names[i]) add_field(form, name, collection);
        if (!name.starts_with(top_.names[i] + ".") || !is_record(innermost(form))) continue;
        expect(is_record(form), form, top_.names[i], "a RecordArray");
        add_field(member_of(record_of(form), lowercase(name.substr(top_.names[i].size() + 1)), collection), name,
                  collection);
      }
    });
    if (hdf5::Column const& column = collection.fields.at(0).values; column.size() < collection.events) {
      throw Error(column.where(), fmt::format("has {} values, but the length is {}", column.size(), collection.events));
    }
    return collection;
  }

 private:
  std::int64_t events() const {
    std::int64_t const length = group_.integer_attribute("length");
    if (length < 0) fail(fmt::format("its length is {}", length));
    return length;
  }

  static void add_contents(std::string const& name, json const& form, Contents& contents) {
    Record const record = record_of(innermost(form));
    auto const separator = name.find_first_of("_.");
    if (!has_lists(form) && !has_lists_within(record)) {
      if (!is_record(innermost(form))) contents.scalars.push_back(name);
      for (std::string const& field : record.names) contents.scalars.push_back(fmt::format("{}.{}", name, field));
    } else if (is_record(innermost(form)) || kind_of(innermost(form)) == "EmptyArray") {
      contents.collection(name).fields = record.names;
    } else {
      contents.collection(name.substr(0, separator))
          .fields.push_back(separator == std::string::npos ? plain_field : name.substr(separator + 1));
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

  void expect(bool condition, json const& form, std::string const& what, char const* needed) const {
    if (condition) return;
    std::string const kind = kind_of(form);
    bool const optional =
        kind.ends_with("maskedArray") || kind.ends_with("MaskedArray") || kind.ends_with("OptionArray");
    char const* const remedy = optional ? "ak.fill_none" : kind == "RegularArray" ? "ak.from_regular" : "ak.to_packed";
    fail(fmt::format("{} is a {}, where {} is needed; use {} before ak.to_buffers", what, kind, needed, remedy));
  }

  void find_collection(CollectionRequest const& request, Collection& collection) const {
    auto const named = [&](std::string const& name) { return is_collection(name, request.name); };
    auto const prefixed = [&](std::string const& name) { return field_of(name, request.name).has_value(); };
    auto const member = find_one(top_.names, named, group_.where(), "the " + request.name + "s");
    if (!member && std::ranges::none_of(top_.names, prefixed)) {
      collection.name = group_.name();
      return open_nested(form_, request, collection);
    }
    expect(is_record(form_), form_, "the array of events", "a RecordArray");
    if (member) {
      collection.name = top_.names[*member];
      return open_nested(*top_.forms[*member], request, collection);
    }

    Record lists;
    for (std::size_t i = 0; i < top_.names.size(); ++i) {
      auto const field = field_of(top_.names[i], request.name);
      if (!field) continue;
      collection.name = top_.names[i].substr(0, top_.names[i].size() - field->size() - 1);
      lists.names.push_back(*field);
      lists.forms.push_back(top_.forms[i]);
    }
    open_record_of_lists(lists, request, collection);
  }

  void open_nested(json const& form, CollectionRequest const& request, Collection& collection) const {
    if (is_record(form)) return open_record_of_lists(record_of(form), request, collection);
    expect(is_list(form), form, collection.name, "a ListOffsetArray or a RecordArray");
    add_offsets(form, collection);
    json const& content = form.at("content");
    collection.is_empty = kind_of(content) == "EmptyArray";
    if (collection.is_empty || request.fields.empty()) return;
    if (request.fields.front() == plain_field) return add_field(content, collection.name, collection);
    expect(is_record(content), content, "the content of " + collection.name, "a RecordArray");
    Record const record = record_of(content);
    for (std::string const& field : request.fields)
      add_field(member_of(record, field, collection), collection.name + "." + field, collection);
  }

  void open_record_of_lists(Record const& record, CollectionRequest const& request, Collection& collection) const {
    for (std::string const& field :
         request.fields.empty() ? std::vector{lowercase(record.names.at(0))} : request.fields) {
      json const& list = member_of(record, field, collection);
      std::string const what = collection.name + "." + field;
      expect(is_list(list), list, what, "a ListOffsetArray");
      add_offsets(list, collection);
      collection.is_empty = collection.is_empty || kind_of(list.at("content")) == "EmptyArray";
      if (!collection.is_empty && !request.fields.empty()) add_field(list.at("content"), what, collection);
    }
  }

  json const& member_of(Record const& record, std::string const& field, Collection const& collection) const {
    auto const matches = [&](std::string const& name) { return is_field(name, field); };
    auto const found = find_one(record.names, matches, group_.where(), collection.name + "." + field);
    if (!found) fail(fmt::format("{} has no field '{}'; it has {}", collection.name, field, list_names(record.names)));
    return *record.forms[*found];
  }

  hdf5::Column buffer(json const& form, char const* role, std::optional<NumberType> type) const {
    return hdf5::Column(group_.child(form.at("form_key").get<std::string>() + "-" + role), type);
  }

  void add_offsets(json const& list, Collection& collection) const {
    auto const index = list.at("offsets").get<std::string>();
    if (index != "i32" && index != "u32" && index != "i64") fail(fmt::format("'{}' is no type of offsets", index));
    auto const type = NumberType::named((index.front() == 'u' ? "uint" : "int") + index.substr(1));
    collection.boundaries.push_back({Boundaries::Kind::window_offsets, buffer(list, "offsets", type)});
  }

  void add_field(json const& form, std::string const& what, Collection& collection) const {
    expect(kind_of(form) == "NumpyArray", form, "the content of " + what, "a NumpyArray");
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
  Record top_;
};

}  // namespace

bool is_awkward_group(hdf5::Node const& group) { return group.has_attribute("form") && group.has_attribute("length"); }

std::unique_ptr<Layout> awkward_layout(hdf5::Node const& group) { return std::make_unique<AwkwardLayout>(group); }

}  // namespace thresher::io::events
