// This file writes a rank's Results as the records of a spool, and reads them back on the first rank.

#include "rank_spool.hpp"

#include <thresher/io/spool.hpp>

#include <array>
#include <utility>

namespace thresher::jobs {
namespace {

/// A record's first field says what it holds, and its second is a name or a sentence.
enum class Spooled : std::uint8_t { column, end_of_columns, sum, maximum, notice };

template <class T>
std::span<std::byte const> bytes_of_one(T const& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
std::vector<T> copy_of(std::span<std::byte const> field) {
  std::span const values(reinterpret_cast<T const*>(field.data()), field.size() / sizeof(T));
  return {values.begin(), values.end()};
}

/// Writes all that it gets to a file for the first rank.
class RankSpool : public Sink {
 public:
  RankSpool(Ranks const& ranks, Output const& output, Callbacks const& callbacks)
      : ranks_(ranks), callbacks_(callbacks), spool_(output.path) {}

  void take(Columns const& columns) override {
    for (auto const& [name, array] : columns)
      add(Spooled::column, name, bytes_of_one(array.type), std::as_bytes(std::span(array.shape)), array.values());
    add(Spooled::end_of_columns, "");
  }

  void finish(Totals const& totals) override {
    for (auto const& [name, values] : totals.sums) add(Spooled::sum, name, std::as_bytes(std::span(values)));
    for (auto const& [name, value] : totals.maxima) add(Spooled::maximum, name, bytes_of_one(value));
    for (std::string const& notice : totals.notices) add(Spooled::notice, notice);
    ranks_.exchange(spool_.close().filename());
    callbacks_.report(1, 1);  // This rank may have been interrupted while it waited.
    ranks_.exchange("");      // The spool must last until the first rank has read it.
  }

  void commit() override {}

 private:
  template <class... Fields>
  void add(Spooled kind, std::string const& text, Fields... fields) {
    spool_.add(std::array{bytes_of_one(kind), std::as_bytes(std::span(text)), fields...});
  }

  Ranks const& ranks_;
  Callbacks const& callbacks_;
  io::Spool spool_;
};

}  // namespace

std::unique_ptr<Sink> spool_for_first_rank(Ranks const& ranks, Output const& output, Callbacks const& callbacks) {
  return std::make_unique<RankSpool>(ranks, output, callbacks);
}

void take_other_ranks(Ranks const& ranks, Output const& output, Callbacks const& callbacks, Sink& sink,
                      Totals& totals) {
  if (ranks.count == 1) return;
  Columns columns;
  auto const take = [&](std::span<std::vector<std::byte>> record) {
    callbacks.report(1, 1);
    std::string const text(reinterpret_cast<char const*>(record[1].data()), record[1].size());
    switch (copy_of<Spooled>(record[0]).at(0)) {
      case Spooled::column: {
        auto const values = std::make_shared<std::vector<std::byte>>(std::move(record[4]));
        columns[text] = {values->data(), copy_of<NumberType>(record[2]).at(0), copy_of<std::int64_t>(record[3]),
                         values};
        return;
      }
      case Spooled::end_of_columns:
        return sink.take(std::exchange(columns, {}));
      case Spooled::sum:
        return totals.add({.sums{{text, copy_of<std::int64_t>(record[2])}}});
      case Spooled::maximum:
        return totals.add({.maxima{{text, copy_of<double>(record[2]).at(0)}}});
      case Spooled::notice:
        return totals.add({.notices{text}});
    }
  };
  auto const names = ranks.exchange("");
  for (int rank = 1; rank < ranks.count; ++rank) io::Spool::replay(output.path, names[rank], take);
  ranks.exchange("");
}

}  // namespace thresher::jobs
