// This file cuts a range of a Dataset's events into stretches, and those into blocks.

#include "events/batcher.hpp"
#include "events/lookahead.hpp"

#include <utility>

namespace thresher::io::events {
namespace {

/// Plans the blocks of some events of one input, with one table in use at a time.
class InputBlocks {
 public:
  /// `all` are the input's events, and `own` says which of those are wanted.
  InputBlocks(std::shared_ptr<Catalogue const> catalogue, std::span<Request const> requests,
              std::pair<std::int64_t, std::int64_t> all, Dataset::Reading own)
      : catalogue_(std::move(catalogue)), requests_(requests), start_(all.first), stop_(all.second), left_(own) {}

  /// Opens the next table. An input without events needs this too, to see that its columns are empty.
  void open() {
    table_ = catalogue_->open(requests_, left_.begin - start_, left_.end - start_);
    if (!table_->is_stretch && table_->events != stop_ - start_)
      throw Error(catalogue_->where(), "changed while it was being read");
    table_->first_event += start_;
  }

  std::optional<PlannedBlock> next() {
    for (;;) {
      if (auto block = batcher_ ? batcher_->next() : std::nullopt) return block;
      if (batcher_ && left_.checks_rest) batcher_->check_rest();
      batcher_.reset();
      if (!table_ && left_.begin == left_.end) return std::nullopt;
      if (!table_) open();
      EventTable table = std::exchange(table_, std::nullopt).value();
      std::int64_t const first = std::exchange(left_.begin, std::min(table.first_event + table.events, left_.end));
      batcher_.emplace(std::move(table), first, left_.begin, left_.block_bytes);
    }
  }

 private:
  std::shared_ptr<Catalogue const> catalogue_;
  std::span<Request const> requests_;
  std::int64_t start_;
  std::int64_t stop_;
  /// No Batcher has been given these events yet.
  Dataset::Reading left_;
  std::optional<EventTable> table_;
  std::optional<Batcher> batcher_;
};

}  // namespace

/// Walks a range of events, and plans the next few inputs on other threads.
class Dataset::Planner {
 public:
  Planner(Dataset const& dataset, std::span<Request const> requests, Reading const& reading)
      : dataset_(dataset), requests_(requests), reading_(reading) {}

  std::optional<EventStretch> next() {
    for (; planned_.empty() && input_ < dataset_.places_.size(); ++input_) {
      if (!is_needed(input_)) continue;
      auto early = ahead_.take(input_);
      planned_ = early ? std::move(*early) : plan(input_);
    }
    if (planned_.empty()) return std::nullopt;
    EventStretch stretch = std::move(planned_.front());
    planned_.pop_front();
    return stretch;
  }

 private:
  bool is_needed(std::size_t input) const {
    std::int64_t const start = dataset_.starts_[input];
    std::int64_t const stop = dataset_.starts_[input + 1];
    return start == stop ? start >= reading_.begin && start <= reading_.end
                         : std::max(start, reading_.begin) < std::min(stop, reading_.end);
  }

  std::vector<bool> needed_ahead() const {
    std::vector<bool> needed = dataset_.opens_ahead_;
    for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] && is_needed(i);
    return needed;
  }

  /// Any thread may call this.
  std::deque<EventStretch> plan(std::size_t input) const {
    std::int64_t const start = dataset_.starts_[input];
    std::int64_t const stop = dataset_.starts_[input + 1];
    std::int64_t const begin = std::max(reading_.begin, start) - start;
    std::int64_t const end = std::min(reading_.end, stop) - start;
    auto const catalogue = dataset_.catalogue(input);
    std::vector<Container::Cut> cuts;
    if (reading_.offers_stored && begin < end) {
      EventTable table = catalogue->open(requests_);
      table.first_event = start;
      cuts = catalogue->container().cut(begin, end, table);
    }
    if (cuts.empty()) cuts.push_back({begin, end});
    std::deque<EventStretch> stretches;
    for (Container::Cut& cut : cuts) {
      Reading own = reading_;
      own.begin = start + cut.begin;
      own.end = start + cut.end;
      auto const blocks = std::make_shared<InputBlocks>(catalogue, requests_, std::pair(start, stop), own);
      bool const is_next = stretches.empty() && cut.stretch.loads.empty() && dataset_.opens_ahead_[input];
      if (is_next || begin == end) blocks->open();
      cut.stretch.next_block = std::bind_front(&InputBlocks::next, blocks);
      stretches.push_back(std::move(cut.stretch));
    }
    return stretches;
  }

  Dataset const& dataset_;
  std::span<Request const> requests_;
  Reading reading_;
  std::size_t input_ = 0;
  std::deque<EventStretch> planned_;
  Lookahead<std::deque<EventStretch>> ahead_{needed_ahead(), std::bind_front(&Planner::plan, this)};
};

std::function<std::optional<EventStretch>()> Dataset::stretches(std::span<Request const> requests,
                                                                Reading const& reading) const {
  return std::bind_front(&Planner::next, std::make_shared<Planner>(*this, requests, reading));
}

}  // namespace thresher::io::events
