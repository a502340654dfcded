#pragma once

#include <thresher/io/events/dataset.hpp>

#include <future>

namespace thresher::io::events {

/// Makes something of each input in turn, and meanwhile starts on the next few inputs that allow it.
template <class Made>
class Lookahead {
 public:
  Lookahead(std::vector<bool> allowed, std::function<Made(std::size_t)> make)
      : allowed_(std::move(allowed)), make_(std::move(make)) {}

  /// Starts on the inputs that follow this one. Returns what was made of it, if it was started itself.
  std::optional<Made> take(std::size_t input) {
    std::size_t const end = std::min(input + 1 + Dataset::max_files_ahead, allowed_.size());
    for (next_ = std::max(next_, input + 1); next_ < end; ++next_) {
      if (allowed_[next_]) started_[next_] = std::async(std::launch::async, make_, next_);
    }
    auto own = started_.extract(input);
    return own ? std::optional(own.mapped().get()) : std::nullopt;
  }

 private:
  std::vector<bool> allowed_;
  std::function<Made(std::size_t)> make_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::future<Made>> started_;
};

}  // namespace thresher::io::events
