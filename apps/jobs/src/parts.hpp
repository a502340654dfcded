#pragma once

// How ranks make one file. Each takes a range of the work, in order. Rank 0 writes its own results, and then, through
// the same code, those that the others have spooled.

#include <thresher/io/spool.hpp>
#include <thresher/jobs/job.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

namespace thresher::jobs {

class Parts {
 public:
  using Record = io::Spool::Record;

  /// Keeps references to all three.
  Parts(Ranks const& ranks, Output const& output, Callbacks const& callbacks)
      : ranks_(ranks), output_(output), callbacks_(callbacks) {
    if (!leads()) spool_.emplace(output.path);
  }

  bool leads() const { return ranks_.rank == 0; }

  /// This rank's part of `whole`. The first ranks get what does not divide.
  Range share(Range whole) const {
    auto const start = [&](std::int64_t rank) {
      return whole.begin + whole.size() / ranks_.count * rank + std::min(whole.size() % ranks_.count, rank);
    };
    return {start(ranks_.rank), start(ranks_.rank + 1)};
  }

  /// Not on rank 0. A field is a contiguous range of plain values, or one such value.
  template <class... Fields>
  void send(Fields const&... fields) {
    send_record(std::array{bytes_of(fields)...});
  }
  void send_record(Record record) {
    if (!record.empty()) spool_.value().add(record);
  }

  /// Not on rank 0. Sends the rank's totals, and waits until rank 0 has taken all.
  template <class... Fields>
  void finish(Fields const&... totals) {
    spool_.value().add({});  // says that they follow
    send(totals...);
    ranks_.exchange(spool_.value().close().filename());
    callbacks_.report(1, 1);  // A rank may have been interrupted while it waited.
    ranks_.exchange("");      // The spool must last until here.
    spool_.reset();
  }

  /// On rank 0. Takes what the others have sent, rank by rank.
  void merge(std::function<void(Record)> const& take, std::function<void(Record)> const& take_totals) {
    if (ranks_.count == 1) return;
    auto const names = ranks_.exchange("");
    for (int rank = 1; rank < ranks_.count; ++rank) {
      io::Spool::replay(output_.path, names[rank], [&, are_totals = false](auto fields) mutable {
        std::vector<std::span<std::byte const>> const record(fields.begin(), fields.end());
        callbacks_.report(1, 1);
        if (!record.empty()) (are_totals ? take_totals : take)(record);
        are_totals = record.empty();
      });
    }
    ranks_.exchange("");
  }

  template <class T>
  static std::span<T const> values(std::span<std::byte const> field) {
    return {reinterpret_cast<T const*>(field.data()), field.size() / sizeof(T)};
  }

  template <class T>
  static T const& value(std::span<std::byte const> field) {
    return values<T>(field).front();
  }

  /// As a vector or a string.
  template <class Container>
  static Container copy(std::span<std::byte const> field) {
    auto const all = values<typename Container::value_type>(field);
    return {all.begin(), all.end()};
  }

 private:
  template <class Field>
  static std::span<std::byte const> bytes_of(Field const& field) {
    if constexpr (std::ranges::range<Field>) {
      static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Field>>);
      return std::as_bytes(std::span(field));
    } else {
      return bytes_of(std::span(&field, 1));
    }
  }

  Ranks const& ranks_;
  Output const& output_;
  Callbacks const& callbacks_;
  std::optional<io::Spool> spool_;
};

}  // namespace thresher::jobs
