// A form of any text, beside sound buffers, leads to events or to an error.

#include "fuzz/targets.hpp"
#include "support/scratch_dir.hpp"

#include <thresher/io/events/dataset.hpp>
#include <thresher/io/hdf5/writer.hpp>

namespace thresher::tests::fuzz {
namespace {

using namespace io::events;

constexpr char const* list_of_records = R"({"class":"RecordArray","fields":["Muon","run"],"contents":[
{"class":"ListOffsetArray","offsets":"i64","form_key":"a","content":{"class":"RecordArray","fields":["pt"],
"contents":[{"class":"NumpyArray","primitive":"float64","inner_shape":[],"form_key":"b"}]}},
{"class":"NumpyArray","primitive":"int32","form_key":"c"}]})";
constexpr char const* record_of_lists = R"({"class":"RecordArray","contents":{"Muon":{"class":"RecordArray",
"contents":{"pt":{"class":"ListOffsetArray","offsets":"i64","form_key":"a",
"content":{"class":"NumpyArray","primitive":"float64","form_key":"b"}}}}}})";

void read_all(std::string const& file) {
  Dataset dataset({file}, {}, {});
  std::vector<Request> requests;
  for (auto const& [name, fields] : dataset.schema().contents.collections) {
    requests.push_back({stem_of(name)});
    for (std::string const& field : fields) requests.back().fields.push_back({lowercase(field)});
  }
  for (std::string const& name : dataset.schema().contents.scalars) requests.push_back({"", {{scalar_key(name)}}});
  if (requests.empty()) return;
  dataset.check(requests);
  EventStretch const whole = dataset.stretches(requests, {0, dataset.starts().back(), 64})().value();
  while (auto const planned = whole.next_block()) {
    std::vector<std::byte> bytes(planned->block.bytes);
    planned->read(bytes);
  }
}

bool read_form(std::string const& form) {
  static ScratchDir const folder;
  io::OutputFile const file(folder / "in.h5", io::OutputFormat::hdf5, true, {});
  io::hdf5::Writer writer(file);
  writer.dataset<std::int64_t>("/a-offsets", {0, 2, 2, 3});
  writer.dataset<double>("/b-data", {1, 2, 3});
  writer.dataset<std::int32_t>("/c-data", {4, 5, 6});
  writer.attribute("/", "length", std::int64_t{3});
  writer.attribute("/", "form", form);
  writer.close();
  try {
    read_all(file.temporary());
    return true;
  } catch (io::Error const&) {
    return false;
  }
}

}  // namespace

Target awkward_forms() { return {"awkward_forms", read_form, {list_of_records, record_of_lists}}; }

}  // namespace thresher::tests::fuzz
