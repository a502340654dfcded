#include <thresher/core/detail/scan.hpp>
#include <thresher/jagged/exact_pairs.hpp>

namespace thresher::jagged {
namespace {

std::string checked(std::string name, Index capacity) {
  require(capacity >= 0, name, ": capacity is ", capacity);
  return name;
}

}  // namespace

template <class Exec>
ExactPairs<Exec>::ExactPairs(Exec const& exec, Index capacity, std::string name)
    : name_(checked(std::move(name), capacity)),
      staged_value_(allocate<double>(exec, label("staged_value"), capacity)),
      staged_event_(allocate<std::uint16_t>(exec, label("staged_event"), capacity)),
      counts_(allocate<std::int32_t>(exec, label("counts"), tiles_for(capacity))),
      positions_(allocate<Index>(exec, label("positions"), tiles_for(capacity) + 1)),
      bad_event_(allocate<std::uint64_t>(exec, label("bad_event"), 1)),
      chain_(exec, label("chain"), tiles_for(capacity)),
      found_{allocate<Index>(exec, label("event"), capacity), allocate<double>(exec, label("value"), capacity)},
      outcome_(allocate_pinned<detail::PairOutcome, Exec>(label("outcome"), 1)) {
  detail::fill(exec, label("clear"), bad_event_, detail::no_bad_event);
  done_.record(exec);
}

template <class Exec>
detail::PairStaging ExactPairs<Exec>::begin(Exec const& exec, Lists<Exec> const& lists, Index first_event) {
  require(first_event >= 0 && first_event <= std::numeric_limits<Index>::max() - lists.events(), name_,
          ": first_event is ", first_event);
  require(lists.events() <= capacity(), name_, ": offsets describe ", lists.events(),
          " events, but the plan's capacity is ", capacity());
  done_.precede(exec);
  objects_ = lists.objects;
  return {staged_value_.data(), staged_event_.data(), counts_.data(), bad_event_.data()};
}

template <class Exec>
void ExactPairs<Exec>::gather(Exec const& exec, detail::PairStaging const& staging, Index tiles, Index first_event) {
  detail::exclusive_scan(exec, label("scan"), chain_, slice(counts_, 0, tiles), slice(positions_, 0, tiles + 1));
  using Gather = detail::GatherPairsKernel<Exec>;
  detail::launch_teams(exec, label("gather"), tiles / Gather::tiles_per_team + 1,
                       Gather{staging, positions_.data(), tiles, first_event, found_.event.data(), found_.value.data(),
                              outcome_.data()});
  done_.record(exec);
}

template <class Exec>
typename ExactPairs<Exec>::Found ExactPairs<Exec>::collect() {
  if (objects_ < 0) throw std::logic_error(name_ + ": collect comes after submit");
  done_.wait();
  auto const outcome = outcome_(0);
  require(outcome.bad_event == detail::no_bad_event, name_, ": the offsets of event ", outcome.bad_event,
          " decrease, or point outside the ", objects_, " objects");
  return {slice(found_.event, 0, outcome.pairs), slice(found_.value, 0, outcome.pairs)};
}

#define THRESHER_INSTANTIATE(Exec) template class ExactPairs<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::jagged
