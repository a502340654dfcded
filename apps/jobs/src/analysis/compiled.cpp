#include "analysis/compiled.hpp"

#include <thresher/events/detail/adl_inputs.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/letter_case.hpp>

namespace thresher::jobs::analysis {

using detail::Program;
using detail::Source;
using io::events::Contents;

std::string scalar_key(std::string const& name) { return io::events::without_dots(io::lowercase(name)); }

std::string const* find_field(Contents::List const& list, std::string const& key, std::string const& where) {
  auto const found = io::events::find_one(
      list.fields, [&](std::string const& name) { return io::events::is_field(name, key); }, where,
      list.name + "." + key);
  return found ? &list.fields[*found] : nullptr;
}

std::string const* find_scalar(Contents const& contents, std::string const& key, std::string const& where) {
  auto const matches = [&](std::string const& name) { return name.size() == key.size() && scalar_key(name) == key; };
  auto const found = io::events::find_one(contents.scalars, matches, where, key);
  return found ? &contents.scalars[*found] : nullptr;
}

Source source_of(NumberType type) {
  if (type.kind == NumberType::Kind::real) return type.bytes == 4 ? Source::f32 : Source::f64;
  if (type.kind == NumberType::Kind::signed_integer) return type.bytes == 4 ? Source::i32 : Source::i64;
  return type.boolean ? Source::boolean : type.bytes == 1 ? Source::u8 : Source::u64;
}

NumberType type_of(Source source) {
  using Kind = NumberType::Kind;
  Kind const kind = source == Source::f32 || source == Source::f64   ? Kind::real
                    : source == Source::i32 || source == Source::i64 ? Kind::signed_integer
                                                                     : Kind::unsigned_integer;
  return {kind, static_cast<std::size_t>(bytes_of(source)), false, source == Source::boolean};
}

Compiled Compiled::adl(Schema const& schema, std::string const& btag, unsigned queries) {
  namespace adl = detail::adl;
  Compiled compiled{.adl_queries = queries};
  Program& program = compiled.program;
  // The kernels find each buffer by its number, so one that no query reads still keeps its place.
  auto const add = [&](ColumnKey const& key, int list, unsigned users) {
    if ((users & queries) == 0) return program.buffers.push_back({Program::Buffer::Kind::input, Source::f32, list});
    bool const is_offsets = key.field.empty();
    Source const type = is_offsets                                                  ? Source::i64
                        : key.field == "charge" || schema.type_of(key).fits_float() ? Source::f32
                                                                                    : Source::f64;
    compiled.inputs.push_back(
        {key, static_cast<int>(program.buffers.size()), is_offsets ? list : Program::none, false, {"--analysis adl"}});
    program.buffers.push_back({Program::Buffer::Kind::input, type, list});
  };
  for (int list = 0; list < std::ssize(adl::collections); ++list) {
    std::string const key = io::events::stem_of(adl::collections[list]);
    unsigned const users = adl::users_of_collection[list];
    program.lists.push_back({static_cast<int>(program.buffers.size())});
    add({key, ""}, list, users);
    for (std::string const field : key == "jet" ? adl::jet_fields : adl::lepton_fields)
      add({key, field == "btag" ? io::lowercase(btag) : field}, list, users);
  }
  for (char const* const key : {"met_pt", "met_phi"}) add({"", key}, Program::none, adl::users_of_met);
  for (std::string const name : adl::histograms) {
    compiled.histograms.push_back((queries & adl::query(name[1] - '0')) == 0 ? "" : name);
    program.histograms.push_back({{jagged::Bins::equal(100, 0, name == "q6_btag" ? 1 : 200)}});
  }
  return compiled;
}

}  // namespace thresher::jobs::analysis
