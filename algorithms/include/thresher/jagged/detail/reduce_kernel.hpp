#pragma once

// This kernel reduces each segment's combinations. A segment is an event, or an object that has loops of its own.
//
// A domain has capacity(), on the host; size(), the segments that there are; open(segment), a Cursor; and
// unit_bits(): a thread of a GPU takes 2^that combinations in a row, up to `Pieces::unit`.
// On a CPU, a value that `takes_many` has finish_short(), which lists the segments that it leaves as finish_empty()
// does. An operation has Partial, identity(), lift(value, rank) and join(partial, later).

#include <thresher/jagged/detail/cursor.hpp>
#include <thresher/jagged/detail/pieces.hpp>

namespace thresher::detail {

/// On a GPU a team cuts a tile of segments into units, and deals those out evenly among its threads. The thread that
/// owns a segment then joins its units in order.
template <class Exec, class Domain, class Op, class Value, class Finish>
struct SegmentKernel {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int resident = 8;
  static constexpr int tile = tuned<Exec>(threads, 256);
  using TeamType = Team<Exec, threads>;
  using Partial = typename Op::Partial;

  struct Shared {
    Partial partials[threads];
    Index starts[threads];
    Index sums[TeamType::warps];
    std::uint16_t places[tuned<Exec>(1, tile)];
  };

  /// Names the combinations [first, last) of the segments from `base` on, as far as each has them.
  struct Job {
    Index base;
    Index first;
    Index last;
  };

  Domain domain;
  Op op;
  Value value;
  Finish finish;
  Pieces pieces;
  bool takes_pieces;
  Index teams;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    Index const segments = domain.size();
    Index const jobs = takes_pieces ? pieces.listed() : divide_up(segments, tile);
    for (Index j = team.index(); j < jobs; j += teams) {
      Index const listed = takes_pieces ? pieces.jobs[j] : 0;
      if (listed < 0) continue;
      Job job{takes_pieces ? listed / Pieces::most_of_one : j * tile, 0, std::numeric_limits<Index>::max()};
      if (takes_pieces) {
        Index const length = Pieces::length(domain.open(job.base).count());
        job.first = listed % Pieces::most_of_one * length;
        job.last = job.first + length;
      }
      Index owned = takes_pieces ? 1 : min<Index>(tile, segments - job.base);
      if constexpr (requires { Value::takes_many; }) {
        owned = value.finish_short(domain, op, finish, job.base, static_cast<int>(owned), shared.places);
      } else if constexpr (threads == 1) {
        owned = finish_empty(job.base, static_cast<int>(owned), shared.places);
      }
      for (int k = team.rank(); k < (threads == 1 ? owned : threads); k += threads) {
        Index const segment = job.base + (threads == 1 ? shared.places[k] : k);
        Index const count = k < owned ? domain.open(segment).count() : 0;
        bool const finishes = k < owned && (takes_pieces || !pieces.defer(segment, count));
        Partial const total =
            reduce(team, shared, job, segment, finishes ? min(count, job.last) - job.first : 0, Pieces::length(count));
        if (finishes && takes_pieces) pieces.partial<Partial>(j) = total;
        if (finishes && !takes_pieces) finish(domain.open(segment), total);
      }
    }
  }

  /// Lists the others in `places`, and returns their number. A CPU would not predict a branch between the two kinds.
  KOKKOS_FORCEINLINE_FUNCTION int finish_empty(Index base, int segments, std::uint16_t* places) const {
    std::uint16_t empty[tile];
    int others = 0;
    for (int k = 0; k < segments; ++k) {
      places[others] = empty[k - others] = static_cast<std::uint16_t>(k);
      others += domain.open(base + k).count() > 0 ? 1 : 0;
    }
    for (int k = 0; k < segments - others; ++k) finish(domain.open(base + empty[k]), op.identity());
    return others;
  }

  KOKKOS_FORCEINLINE_FUNCTION Partial run(Index segment, Index first, Index last) const {
    auto cursor = domain.open(segment);
    auto const count = static_cast<std::conditional_t<threads == 1, Index, int>>(min(last, cursor.count()) - first);
    cursor.seek(first);
    Partial partial = op.identity();
    THRESHER_KEEP_LOOP
    for (std::remove_const_t<decltype(count)> i = 0; i < count; ++i, cursor.next())
      op.join(partial, op.lift(value(cursor), first + i));
    return partial;
  }

  /// Reduces this thread's segment, of which the job has `count` combinations. Every thread of the team must call it.
  KOKKOS_FORCEINLINE_FUNCTION Partial reduce(TeamType const& team, Shared& shared, Job const& job,
                                             [[maybe_unused]] Index segment, Index count, Index piece_length) const {
    Partial total = op.identity();
    if constexpr (threads == 1) {
      for (Index first = job.first; first < job.first + count; first += piece_length)
        op.join(total, run(segment, first, first + piece_length));
    } else {
      int const unit = 1 << domain.unit_bits();
      Index const units = (count + unit - 1) >> domain.unit_bits();
      auto const prefix = team.exclusive_sum(units, shared.sums);
      shared.starts[team.rank()] = prefix.before;
      team.barrier();
      Partial piece = op.identity();
      Index left = piece_length;
      for (Index round = 0; round < prefix.total; round += threads) {
        if (Index const u = round + team.rank(); u < prefix.total) {
          int owner = 0;
          THRESHER_UNROLL
          for (int step = threads / 2; step > 0; step /= 2) owner += shared.starts[owner + step] <= u ? step : 0;
          Index const first = job.first + (u - shared.starts[owner]) * unit;
          shared.partials[team.rank()] = run(job.base + owner, first, first + unit);
        }
        team.barrier();
        for (Index u = max(prefix.before, round); u < min(prefix.before + units, round + threads); ++u) {
          op.join(piece, shared.partials[u - round]);
          left -= unit;
          if (left > 0) continue;
          op.join(total, piece);
          piece = op.identity();
          left = piece_length;
        }
        team.barrier();
      }
      op.join(total, piece);
    }
    return total;
  }
};

/// One team joins the pieces, and clears their list.
template <class Exec, class Domain, class Op, class Finish>
struct JoinPiecesKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  struct Shared {};

  Domain domain;
  Op op;
  Finish finish;
  Pieces pieces;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    for (Index j = team.rank(); j < pieces.listed(); j += threads) {
      if (pieces.jobs[j] < 0 || pieces.jobs[j] % Pieces::most_of_one != 0) continue;
      auto const cursor = domain.open(pieces.jobs[j] / Pieces::most_of_one);
      auto total = op.identity();
      for (Index piece = 0; piece * Pieces::length(cursor.count()) < cursor.count(); ++piece) {
        op.join(total, pieces.partial<decltype(total)>(j + piece));
      }
      finish(cursor, total);
    }
    team.barrier();
    if (team.rank() == 0) *pieces.used = 0;
  }
};

/// Enqueues finish(cursor, partial) for each segment, with the partial of value(cursor) over its combinations.
template <class Exec, class Domain, class Op, class Value, class Finish>
void reduce_segments(Exec const& exec, std::string const& label, Pieces const& pieces, Domain const& domain,
                     Op const& op, Value const& value, Finish const& finish) {
  using Kernel = SegmentKernel<Exec, Domain, Op, Value, Finish>;
  auto const teams = min<Index>(divide_up(domain.capacity(), Kernel::tile), tuned<Exec>(32768, 1024));
  launch_teams(exec, label, teams, Kernel{domain, op, value, finish, pieces, false, teams});
  if (teams == 0 || (!is_gpu<Exec> && *pieces.used == 0)) return;
  Index const helpers = is_gpu<Exec> ? 2048 : min<Index>(pieces.listed(), 1024);
  launch_teams(exec, label + "_pieces", helpers, Kernel{domain, op, value, finish, pieces, true, helpers});
  launch_teams(exec, label + "_join", 1, JoinPiecesKernel<Exec, Domain, Op, Finish>{domain, op, finish, pieces});
}

}  // namespace thresher::detail
