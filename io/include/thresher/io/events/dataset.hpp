#pragma once

#include <thresher/io/events/catalogue.hpp>

#include <map>
#include <set>

namespace thresher::io::events {

/// Joins the inputs of a job into one series of events. It looks at each of them before any work is done, and reads no
/// more than counts for that, so that most faults show early.
class Dataset {
 public:
  /// So many files stay open. The others are opened again when they are needed, so there may be thousands.
  static constexpr std::size_t max_open_files = 16;
  /// Beside those, so many ROOT files are being opened ahead of their turn.
  static constexpr std::size_t max_files_ahead = 8;

  /// Each name is FILE or FILE:/path. An input that the caller has opened already comes in `opened`, under its place
  /// among the names. If the search has `only` some requests, each input is checked against those.
  Dataset(std::vector<std::string> const& names, std::map<std::size_t, std::shared_ptr<Catalogue const>> opened,
          Search search);
  Dataset(Dataset const&) = delete;
  Dataset& operator=(Dataset const&) = delete;

  Schema const& schema() const { return schema_; }
  /// Says whether the container of any input does.
  bool decodes_slowly() const { return decodes_slowly_; }
  /// Calls `use` with each input's place and catalogue, in order.
  void visit(std::function<void(std::size_t, std::shared_ptr<Catalogue const> const&)> const& use) const;

  /// Checks that each input can meet the requests. Returns whether a later input has a wider type for some column than
  /// the schema has told so far.
  bool check(std::span<Request const> requests);

  /// Closes the files that it has kept open, for a job that has many Datasets.
  void close_files();

  // The rest is known once the inputs have been checked.

  /// Returns the index of each input's first event, and then the total.
  std::vector<std::int64_t> const& starts() const { return starts_; }
  std::set<std::filesystem::path> const& files() const { return files_; }

  /// Says how some events are to be read.
  struct Reading {
    std::int64_t begin;
    std::int64_t end;
    std::size_t block_bytes;
    /// With this, the last input's remaining counts are read too, to see that they add up.
    bool checks_rest = true;
    /// With this, the stretches of ROOT files offer their pieces to a device.
    bool offers_stored = false;
  };

  /// Returns what plans the events, one stretch a call. It and they keep references to this and to the requests.
  std::function<std::optional<EventStretch>()> stretches(std::span<Request const> requests,
                                                         Reading const& reading) const;

 private:
  class Planner;

  std::shared_ptr<Catalogue const> catalogue(std::size_t input) const;
  void add_contents(std::string const& name, Catalogue const& catalogue);
  bool check_input(Catalogue const& catalogue, std::span<Request const> requests);
  NumberType type_of(ColumnKey const& key);

  Search search_;
  std::map<std::size_t, std::shared_ptr<Catalogue const>> opened_;
  /// Among those, it has opened these itself.
  std::vector<std::size_t> kept_;
  /// These lead straight to each input's events.
  std::vector<InputName> places_;
  /// These inputs are opened before their turn, on other threads. HDF5 would only open them one at a time.
  std::vector<bool> opens_ahead_;
  Schema schema_;
  bool decodes_slowly_ = false;
  std::map<ColumnKey, NumberType> types_;
  std::vector<std::int64_t> starts_{0};
  std::set<std::filesystem::path> files_;
};

}  // namespace thresher::io::events
