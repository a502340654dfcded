#pragma once

#include "analysis/adl_choice.hpp"
#include "analysis/runner.hpp"
#include "events/survey.hpp"

#include <map>

namespace thresher::jobs::analysis {

/// An analysis, compiled for its input files and checked against each. No event has been analysed.
class Inputs {
 public:
  /// `analysis` is "adl", or a file. Keeps a reference to `options`.
  Inputs(EventsOptions const& options, std::string const& analysis, std::string btag);

  Compiled const& compiled() const { return compiled_; }
  Survey const& survey() const { return survey_.value(); }
  /// Of an analysis file.
  std::string text() const { return document_ ? document_->file->contents : ""; }
  std::vector<std::string> notices() const;

  /// Returns a range of events, block by block. `options` are the same inputs', and must outlive it.
  std::function<std::optional<Block>()> blocks(EventsOptions const& options, Range range) const;

 private:
  /// A collection with its fields, or a scalar.
  struct Request {
    Compiled::Input const* head;
    std::vector<Compiled::Input const*> fields{};
  };

  void add_contents(io::events::Contents const& contents);
  NumberType type_of(ColumnKey const& key);
  void compile();
  io::events::EventGroup group(std::size_t input) const;
  io::events::EventTable open(std::size_t input) const;
  /// Returns whether a column needs a wider type than was thought.
  bool widen_types(io::events::EventTable const& table);
  Block block_of(BlockSource::Item item) const;

  EventsOptions const& options_;
  std::string btag_;
  std::optional<Document> document_;
  AdlChoice adl_;
  std::vector<io::InputName> groups_;
  std::optional<io::events::EventGroup> first_;
  Schema schema_;
  std::map<ColumnKey, NumberType> types_;
  Compiled compiled_;
  std::vector<Request> requests_;
  std::optional<Survey> survey_;
};

/// The type that an analysis gets for a stored one.
NumberType working_type(NumberType stored);

}  // namespace thresher::jobs::analysis
