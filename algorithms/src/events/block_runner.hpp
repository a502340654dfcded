#pragma once

// A BlockRunner runs the program of an analysis file on one block of events after another.

#include "events/tracked_code.hpp"
#include "events/wide_steps.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/events/analyser.hpp>
#include <thresher/jagged/detail/ordering.hpp>
#include <thresher/jagged/lists.hpp>

namespace thresher::detail {

/// Holds a program, and on the device what it reads for every block.
template <class Exec>
struct LoadedProgram {
  Program program;
  /// These are the bytes of a Filler for each layer of each histogram.
  Vector<char, Exec> fillers{};
  std::vector<Vector<std::uint64_t, Exec>> tables{};
};

inline std::string explain_fault(Program const& program, Index event, int cause) {
  if (cause == Faults::inexact_integer) {
    return message("event ", event,
                   " has a whole number that is NaN, infinite, or 2^53 or more, which can be kept as a column, but not "
                   "computed with");
  }
  if (cause == Faults::bad_weight) {
    std::string const suspects =
        program.may_lack_weight.empty()
            ? ""
            : message(". It can be missing in the histograms ", list_names(program.may_lack_weight),
                      ", whose 'where' can also leave such entries out");
    return message("event ", event,
                   " has a weight that is missing, NaN, or 2^64 or more in magnitude; fill_none(..., 1) gives a "
                   "missing one a value",
                   suspects);
  }
  if (cause >= Faults::first_table) {
    return message(program.table_places.at(cause - Faults::first_table), ": event ", event,
                   " is outside the bins or categories of this correction, which has no value there; select, or limit "
                   "the inputs with minimum and maximum");
  }
  return message(program.step_places.at(cause - Faults::first_step), ": event ", event,
                 " has more than the limit of 2^32 combinations; cut such events, or select fewer objects");
}

/// Runs each step as one jagged kernel, and owns their workspace.
template <class Exec>
class BlockRunner {
 public:
  /// `loaded` must outlive this.
  BlockRunner(Exec const& exec, LoadedProgram<Exec> const& loaded)
      : loaded_(loaded),
        code_(allocate<char>(exec, "thresher::analysis::code", sizeof(Instruction) * program_.code.size())),
        fault_(to_device(exec, "thresher::analysis::fault", std::vector{+Faults::none})),
        capacities_(program_.lists.size()) {
    for (Lane& lane : lanes_) {
      lane.code = is_gpu<Exec> ? allocate_pinned<char, Exec>("thresher::analysis::bound_code", length(code_))
                               : PinnedVector<char, Exec>(code_.data(), code_.size());
      lane.totals = allocate_pinned<Index, Exec>("thresher::analysis::totals", std::ssize(program_.lists));
      lane.fault = allocate_pinned<std::uint64_t, Exec>("thresher::analysis::lane_fault", 1);
      std::fill_n(lane.totals.data(), lane.totals.size(), 0);
    }
  }

  /// Makes room for the block.
  void prepare(Exec const& exec, int lane_number, events::Block const& block, std::byte const* data) {
    Lane& lane = lanes_.at(lane_number);
    events_ = block.events;
    bind_inputs(exec, block, data);
    size_lists(exec);
    place_buffers(exec, lane);
    bind_code(exec, block.first_event, lane);
    lane.addresses = addresses_;
    lane.first_event = block.first_event;
  }

  /// Enqueues the work on that block. On a CPU this does nothing but launch kernels, so a Solo may call it.
  void run(Exec const& exec, int lane_number) {
    Lane& lane = lanes_.at(lane_number);
    for (Step const& step : program_.steps) run_step(exec, step, lane);
    if constexpr (is_gpu<Exec>) {
      Kokkos::deep_copy(exec, lane.fault, fault_);
    } else {
      lane.fault(0) = fault_(0);
    }
  }

  /// Call this once the kernels have ended. It throws if an event could not be analysed.
  events::Analysed findings(int lane_number) const {
    Lane const& lane = lanes_.at(lane_number);
    if (std::uint64_t const word = lane.fault(0); word != Faults::none) {
      throw std::runtime_error(explain_fault(program_, lane.first_event + static_cast<Index>(word >> Faults::bits),
                                             static_cast<int>(word % (1 << Faults::bits))));
    }
    events::Analysed result{{lane.totals.data(), lane.totals.data() + lane.totals.size()}};
    for (int const output : program_.outputs) {
      Program::Buffer const& buffer = program_.buffers[output];
      result.outputs.emplace_back(static_cast<std::byte const*>(lane.addresses[output]),
                                  static_cast<std::size_t>(result.counts[buffer.of] * bytes_of(buffer.type)));
    }
    return result;
  }

 private:
  using BufferKind = Program::Buffer::Kind;
  using Step = Program::Step;
  static constexpr int none = Program::none;

  struct Lane {
    PinnedVector<char, Exec> code;
    PinnedVector<Index, Exec> totals;
    PinnedVector<std::uint64_t, Exec> fault;
    Vector<char, Exec> outputs;
    std::vector<void const*> addresses;
    Index first_event = 0;
  };

  Index capacity_of(int list) const { return list == none ? events_ : capacities_[list]; }

  template <class T>
  T* at(int buffer) const {
    return buffer == none ? nullptr : static_cast<T*>(const_cast<void*>(addresses_[buffer]));
  }

  Span span_of(int list) const {
    if (list == none) return {nullptr, 1, events_};
    return {at<Index>(program_.lists[list].offsets), program_.lists[list].of_events ? 1 : events_, capacity_of(list)};
  }

  Index const* events_in(int list) const {
    return list != none && program_.lists[list].of_events ? at<Index>(program_.lists[list].index) : nullptr;
  }

  /// A collection that the block lacks gets offsets that are all 0, and a scalar such values.
  void bind_inputs(Exec const& exec, events::Block const& block, std::byte const* data) {
    if (length(zeros_) <= events_ &&
        std::ranges::count(block.parts, false, &std::optional<events::Block::Part>::has_value) > 0) {
      zeros_ = allocate<Index>(exec, "thresher::analysis::zeros", events_ + events_ / 8 + 1);
      fill(exec, "thresher::analysis::clear_offsets", zeros_, 0);
    }
    addresses_.assign(program_.buffers.size(), zeros_.data());
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      auto const& [list, fields] = program_.inputs[i];
      auto const& part = block.parts.at(i);
      if (list != none) capacities_[list] = part ? part->objects : 0;
      if (!part) continue;
      if (list != none) addresses_[program_.lists[list].offsets] = data + part->offsets;
      for (std::size_t f = 0; f < fields.size(); ++f) addresses_[fields[f]] = data + part->fields[f];
    }
  }

  void size_lists(Exec const& exec) {
    Index most = events_;
    for (std::size_t l = 0; l < capacities_.size(); ++l) {
      Program::List const& list = program_.lists[l];
      if (list.index != none)
        capacities_[l] = capacity_of(list.first) + (list.second == none ? 0 : capacity_of(list.second));
      most = max(most, capacities_[l]);
    }
    if (!work_) work_.emplace(exec, most + most / 8);
    if (most > work_->marks.capacity()) work_->marks = Marks<Exec>(exec, most + most / 8);
  }

  void place_buffers(Exec const& exec, Lane& lane) {
    auto const place = [&](Vector<char, Exec>& arena, bool outputs) {
      Index bytes = 0;
      for (std::size_t b = 0; b < addresses_.size(); ++b) {
        auto const [kind, type, of] = program_.buffers[b];
        if (outputs ? kind != BufferKind::output : kind != BufferKind::scratch && kind != BufferKind::offsets) continue;
        if (bytes < length(arena)) addresses_[b] = arena.data() + bytes;
        bytes += divide_up(((kind == BufferKind::offsets ? events_ : capacity_of(of)) + 2) * bytes_of(type), 256) * 256;
      }
      return bytes;
    };
    for (bool const outputs : {false, true}) {
      Vector<char, Exec>& arena = outputs ? lane.outputs : scratch_;
      Index const bytes = place(arena, outputs);
      if (bytes <= length(arena)) continue;
      arena = {};
      require_memory<Exec>(bytes + bytes / 8, "a batch of this analysis");
      arena = allocate<char>(exec, outputs ? "thresher::analysis::outputs" : "thresher::analysis::scratch",
                             bytes + bytes / 8);
      place(arena, outputs);
    }
    for (std::size_t b = 0; b < addresses_.size(); ++b) {
      auto const& buffer = program_.buffers[b];
      if (buffer.kind == BufferKind::table) addresses_[b] = loaded_.tables[buffer.of].data();
      if (buffer.kind == BufferKind::histogram)
        addresses_[b] = loaded_.fillers.data() + sizeof(jagged::Filler) * buffer.of;
    }
  }

  void bind_code(Exec const& exec, Index first_event, Lane& lane) {
    for (std::size_t i = 0; i < program_.code.size(); ++i) {
      Instruction instruction = program_.code[i];
      if (int const buffer = program_.buffer_of[i]; buffer != none)
        instruction.operand = reinterpret_cast<std::uintptr_t>(addresses_[buffer]);
      if (instruction.source == OperandKind::entry) instruction.operand = first_event;
      if (instruction.source == OperandKind::present) {
        instruction.source = OperandKind::constant;
        instruction.operand = same_bits<std::uint64_t>(addresses_[program_.buffer_of[i]] == zeros_.data() ? 0.0 : 1.0);
      }
      std::memcpy(lane.code.data() + i * sizeof(Instruction), &instruction, sizeof(Instruction));
    }
    if (is_gpu<Exec> && length(code_) > 0) Kokkos::deep_copy(exec, code_, lane.code);
  }

  /// Calls `use` with the functor that suits the backend and the code, on the CPU a `Wide` and else an `On` the code.
  template <class Wide, template <class> class On, auto const& Track, class Use>
  void with_code(Step const& step, Lane const& lane, auto setting, Use const& use) const {
    Code const code{reinterpret_cast<Instruction const*>(code_.data()) + step.code_begin,
                    step.code_end - step.code_begin,
                    {fault_.data()}};
    if constexpr (!is_gpu<Exec>) {
      use(Wide{{code, setting}});
    } else if (auto const tracked = TrackedCode<Track>::of(bound_code(step, lane), code.faults); tracked) {
      use(On<TrackedCode<Track>>{*tracked, setting});
    } else {
      use(On<Code>{code, setting});
    }
  }

  static std::span<Instruction const> bound_code(Step const& step, Lane const& lane) {
    auto const* const all = reinterpret_cast<Instruction const*>(lane.code.data());
    return {all + step.code_begin, all + step.code_end};
  }

  void run_step(Exec const& exec, Step const& step, Lane& lane) {
    auto const code = bound_code(step, lane);
    if (step.loops.size() >= 2 && OfMomentum::can_run(code, step.loops.size())) {
      OfMomentum const value{at<jagged::FourVector>(program_.buffer_of[step.code_begin]), code[1], code[2]};
      return reduce_from<2>(exec, step, std::conditional_t<is_gpu<Exec>, OfMomentum, WideMomentum>{value});
    }
    if (!step.loops.empty()) {
      bool const needs_segments = step.finds_events || step.indices != none;
      return with_code<WideCode, CodeOnMembers, track_of_values>(
          step, lane, needs_segments, [&](auto const& value) { reduce_from<1>(exec, step, value); });
    }
    bool const finds_events = step.finds_events && events_in(step.over) == nullptr;
    auto const with_body = [&](auto const& use) {
      with_code<WideCodeOnItems, CodeOnItems, track_of_items>(step, lane, events_in(step.over), use);
    };
    if (step.kind == Step::Kind::each) {
      return with_body([&](auto const& body) {
        visit_objects(exec, "thresher::analysis::each", span_of(step.over), body, finds_events);
      });
    }

    Program::List const& made = program_.lists[step.result];
    Filtered const out{at<Index>(made.offsets), at<Index>(made.index), &lane.totals(step.result)};
    if (step.kind == Step::Kind::filter && PlainCuts::can_run(code, step.over == none)) {
      PlainCuts cuts{{}, static_cast<int>(code.size())};
      std::ranges::copy(code, cuts.tests);
      work_.value().marks.filter(exec, "thresher::analysis::plain_filter", span_of(step.over), cuts, out, false);
    } else if (step.kind == Step::Kind::filter) {
      with_body([&](auto const& body) {
        work_.value().marks.filter(exec, "thresher::analysis::filter", span_of(step.over), body, out, finds_events);
      });
    } else if (step.kind == Step::Kind::sort) {
      sort_lists(exec, span_of(step.over), at<double>(step.values), out.offsets, out.index, at<Index>(step.indices));
    } else {
      join_lists(exec, span_of(made.first), span_of(made.second), second_part, out.offsets, out.index);
    }
  }

  /// The step has N loops or more.
  template <int N, class Value>
  void reduce_from(Exec const& exec, Step const& step, Value const& code) {
    if constexpr (N < frame::members) {
      if (step.loops.size() > N) return reduce_from<N + 1>(exec, step, code);
    }
    Span const over = span_of(step.over);
    bool const is_for_objects = step.indices != none;
    Loops<N> loops{.offsets = {},
                   .after = {},
                   .events_of = is_for_objects ? at<Index>(step.indices) : events_in(step.over),
                   .outer = is_for_objects ? over.offsets : nullptr,
                   .segments = step.over == none ? nullptr : over.offsets + over.events,
                   .most = over.objects,
                   .faults = {fault_.data()},
                   .cause = Faults::first_step + static_cast<int>(&step - program_.steps.data())};
    StoreResults store{at<double>(step.values), at<double>(step.ranks), {}, events_in(step.over)};
    for (std::size_t p = 0; p < step.loops.size(); ++p) {
      loops.offsets[p] = span_of(step.loops[p].list).offsets;
      loops.after[p] = step.loops[p].after;
      store.members[p] = at<Index>(step.members[p]);
    }
    if (step.kind != Step::Kind::least) {
      FoldOfPresent const fold{step.kind == Step::Kind::product};
      reduce_segments(exec, "thresher::analysis::sum", work_.value().pieces.pieces(), loops, fold, code, store);
    } else {
      reduce_segments(exec, "thresher::analysis::least", work_.value().pieces.pieces(), loops, jagged::ArgMin{}, code,
                      store);
    }
  }

  LoadedProgram<Exec> const& loaded_;
  Program const& program_ = loaded_.program;
  Vector<char, Exec> code_;
  Vector<std::uint64_t, Exec> fault_;
  /// The first block makes this, since to replace a smaller one would wait for all the GPU's queues.
  std::optional<jagged::Workspace<Exec>> work_;
  Vector<char, Exec> scratch_;
  Vector<Index, Exec> zeros_;
  std::array<Lane, events::Analyser<Exec>::lanes> lanes_;
  // These describe the block that was prepared last.
  Index events_ = 0;
  std::vector<Index> capacities_;
  std::vector<void const*> addresses_;
};

}  // namespace thresher::detail
