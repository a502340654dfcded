#include <thresher/core/check.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/result_file.hpp>
#include <thresher/simulate/events.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <deque>
#include <future>
#include <numeric>

namespace thresher::jobs {
namespace {

using nlohmann::json;

constexpr std::int64_t block_events = 1 << 14;
constexpr PerFlavour<char const*> collection_names{"Electron", "Muon"};
constexpr std::array<char const*, 4> field_names{"pt", "eta", "phi", "charge"};

/// Calls make(begin, end) for each block on many threads, and take(begin, its result) in order on this one.
template <class Make, class Take>
void for_each_block(std::int64_t events, Make const& make, Take const& take) {
  std::size_t const ahead = std::min(engine::available_cores(), 16);
  std::deque<std::future<std::invoke_result_t<Make, std::int64_t, std::int64_t>>> running;
  std::int64_t started = 0;
  for (std::int64_t begin = 0; begin < events; begin += block_events) {
    for (; started < events && running.size() <= ahead; started += block_events) {
      running.push_back(std::async(std::launch::async, make, started, std::min(started + block_events, events)));
    }
    take(begin, running.front().get());
    running.pop_front();
  }
}

/// Writes one collection's datasets, in either layout.
class CollectionWriter {
 public:
  CollectionWriter(io::hdf5::Writer& writer, SimulateEventsOptions const& options, std::string name,
                   std::int64_t objects)
      : writer_(writer), awkward_(options.layout == EventLayout::awkward), name_(std::move(name)) {
    NumberType const real = options.float32 ? NumberType::of<float>() : NumberType::of<double>();
    types_ = {real, real, real, NumberType::of<std::int32_t>()};
    for (std::size_t i = 0; i < field_names.size(); ++i) writer.reserve(path_of(i), types_[i], objects);
    if (awkward_) {
      writer.reserve(offsets_path(), NumberType::of<std::int64_t>(), options.events + 1);
      writer.write<std::int64_t>(offsets_path(), 0, std::span(&written_, 1));
    } else {
      writer.reserve(fmt::format("/n{}", name_), NumberType::of<std::int32_t>(), options.events);
    }
  }

  void write(std::int64_t first_event, GeneratedLeptons const& leptons) {
    if (awkward_) {
      std::vector<std::int64_t> ends(leptons.counts.size());
      std::inclusive_scan(leptons.counts.begin(), leptons.counts.end(), ends.begin(), std::plus{}, written_);
      writer_.write<std::int64_t>(offsets_path(), first_event + 1, ends);
    } else {
      writer_.write<std::int32_t>(fmt::format("/n{}", name_), first_event, leptons.counts);
    }
    writer_.write<double>(path_of(0), written_, leptons.pt);
    writer_.write<double>(path_of(1), written_, leptons.eta);
    writer_.write<double>(path_of(2), written_, leptons.phi);
    writer_.write<std::int32_t>(path_of(3), written_, leptons.charge);
    written_ += std::ssize(leptons.pt);
  }

  json form() const {
    json contents = json::array();
    for (std::size_t i = 0; i < field_names.size(); ++i) {
      contents.push_back({{"class", "NumpyArray"}, {"primitive", types_[i].name()}, {"form_key", key_of(i)}});
    }
    json const record{{"class", "RecordArray"}, {"fields", field_names}, {"contents", contents}};
    return {{"class", "ListOffsetArray"}, {"offsets", "i64"}, {"content", record}, {"form_key", name_}};
  }

 private:
  std::string key_of(std::size_t field) const { return name_ + "_" + field_names[field]; }
  std::string path_of(std::size_t field) const {
    return awkward_ ? fmt::format("/events/{}-data", key_of(field)) : fmt::format("/{}", key_of(field));
  }
  std::string offsets_path() const { return "/events/" + name_ + "-offsets"; }

  io::hdf5::Writer& writer_;
  bool awkward_;
  std::string name_;
  std::array<NumberType, field_names.size()> types_;
  std::int64_t written_ = 0;
};

std::int64_t count_objects(SimulateEventsOptions const& options, std::size_t flavour, Callbacks const& callbacks) {
  std::int64_t objects = 0;
  auto const count = [&](std::int64_t begin, std::int64_t end) {
    std::int64_t sum = 0;
    for (std::int64_t event = begin; event < end; ++event) sum += options.generator.count(flavour, event);
    return sum;
  };
  for_each_block(options.events, count, [&](std::int64_t /*begin*/, std::int64_t sum) {
    callbacks.report(0, options.events);
    objects += sum;
  });
  return objects;
}

}  // namespace

PerFlavour<std::int64_t> simulate_events(SimulateEventsOptions const& options, Callbacks const& callbacks) {
  require(options.events >= 0 && options.events <= SimulateEventsOptions::max_events, "simulate: events is ",
          options.events);
  ResultFile file(options.output, "host");
  PerFlavour<std::int64_t> objects{};
  std::vector<CollectionWriter> collections;
  for (std::size_t f = 0; f < flavour_count; ++f) {
    objects[f] = count_objects(options, f, callbacks);
    collections.emplace_back(file.writer(), options, collection_names[f], objects[f]);
  }

  auto const generate = [&](std::int64_t begin, std::int64_t end) {
    return PerFlavour<GeneratedLeptons>{options.generator.generate(0, begin, end),
                                        options.generator.generate(1, begin, end)};
  };
  for_each_block(options.events, generate, [&](std::int64_t begin, PerFlavour<GeneratedLeptons> const& block) {
    callbacks.report(begin, options.events);
    for (std::size_t f = 0; f < flavour_count; ++f) collections[f].write(begin, block[f]);
  });

  if (options.layout == EventLayout::awkward) {
    json const form{{"class", "RecordArray"},
                    {"fields", json::array({collection_names[0], collection_names[1]})},
                    {"contents", json::array({collections[0].form(), collections[1].form()})}};
    file.writer().attribute("/events", "form", form.dump());
    file.writer().attribute("/events", "length", options.events);
  }
  file.close();
  file.commit();
  return objects;
}

}  // namespace thresher::jobs
