#pragma once

#include "root/file.hpp"
#include "root/series.hpp"

namespace thresher::io::root {

/// Says which series hold a leaf, by their numbers.
struct LeafSeries {
  NumberType type{};
  /// A scalar that only gives the sizes of the lists of `ends`, as std::int64_t, has none.
  std::optional<std::size_t> values{};
  /// This has the ends of its lists, unless they have a fixed size. In a TTree it is the same series as the values.
  std::optional<std::size_t> ends{};
  std::int64_t fixed_size = 0;
  /// This series of numbers may tell the sizes of its lists too, and takes less time to decode.
  std::optional<std::size_t> counts{};
};

/// Reads the leaves of a TTree or an RNTuple, which only have to list them and to say how their series are stored.
class SeriesContainer : public events::Container, public std::enable_shared_from_this<SeriesContainer> {
 public:
  events::Collection open(events::Selection const& selection) const override;
  void load(std::int64_t begin, std::int64_t end, events::EventTable& table) const override;
  std::vector<Cut> cut(std::int64_t begin, std::int64_t end, events::EventTable const& table) const override;
  std::vector<std::int64_t> counts(std::size_t leaf, std::int64_t first, std::int64_t most) const override;
  bool decodes_slowly() const override { return file_->prefers_lzma(); }

 protected:
  SeriesContainer(std::shared_ptr<File const> file, std::string where)
      : Container(std::move(where)), file_(std::move(file)) {}

  /// Says how a series is stored. What it returns may keep a reference to this container.
  virtual Pieces pieces_of(std::size_t series) const = 0;

  void add(events::Leaf leaf, LeafSeries const& series);
  /// Lists a leaf that cannot be read. If it holds numbers at all, a conversion must not leave it out in silence.
  void refuse(events::Leaf leaf, std::string_view type, bool has_numbers);

  std::shared_ptr<File const> file_;
  std::int64_t events_ = 0;

 private:
  std::shared_ptr<Reading> start_reading(std::int64_t begin, std::int64_t end) const;

  /// There is one for each leaf.
  std::vector<LeafSeries> series_;
};

}  // namespace thresher::io::root
