#pragma once

#include <thresher/io/events/batcher.hpp>
#include <thresher/jobs/events/job.hpp>

#include <filesystem>
#include <optional>
#include <vector>

namespace thresher::jobs {

/// For each flavour pt, eta and phi, and then the charge if the cuts test it.
std::vector<io::events::CollectionRequest> lepton_requests(PerFlavour<LeptonCuts> const& cuts);

/// float where that holds pt, eta and phi exactly, and else double.
io::NumberType real_type(io::events::Collection const& leptons);

/// What the inputs hold, from a look at each that reads no data, so that most faults show before any work is done.
struct Survey {
  explicit Survey(EventsOptions const& options);

  std::vector<std::int64_t> starts;  // each input's first event, and then the total
  std::int64_t begin = 0;            // the range of work within that total
  std::int64_t end = 0;
  PerFlavour<std::vector<std::string>> lacking;  // the inputs without that flavour
  std::vector<std::filesystem::path> files;

  bool has(std::size_t flavour) const { return lacking[flavour].size() + 1 < starts.size(); }
};

/// The range of work as blocks, with one input open at a time.
class BlockSource {
 public:
  struct Item {
    io::events::EventBlock block;
    std::int64_t first_event;
  };

  BlockSource(EventsOptions const& options, Survey const& survey) : options_(options), survey_(survey) {}

  std::optional<Item> next();

 private:
  void open(std::size_t input);

  EventsOptions const& options_;
  Survey const& survey_;
  std::size_t next_input_ = 0;
  std::optional<io::events::Batcher> batcher_;
};

}  // namespace thresher::jobs
