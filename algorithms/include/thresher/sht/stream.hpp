#pragma once

#include <thresher/core/pipeline.hpp>
#include <thresher/sht/traffic.hpp>
#include <thresher/sht/views.hpp>

#include <algorithm>

namespace thresher::sht {

/// A stream takes many skies from the host through the device and back, so that one's kernels run during the others'
/// transfers. It holds up to five skies' inputs and outputs in pinned memory and three on the device, and keeps that
/// for later runs. Copies share it.
template <class Exec>
class Stream {
 public:
  /// `exec` is the instance of the plan that is to do the work. Any `timings` get the time of each stage.
  explicit Stream(Exec const& exec, Timings* timings = nullptr);

  /// Returns when all skies are written.
  void run(Traffic const& traffic);

  /// `skies` is a contiguous [sky, row, value] on the host. In pinned memory it is uploaded from where it lies, which
  /// is several times faster. For each sky, `work(in, out)` enqueues what fills `out`, [rows, length] of `Out`, from
  /// `in`, [row, value]. Then `take(sky, values)` gets the result as a std::span, in order and on another thread, where
  /// it must not call Kokkos. Returns when all is done.
  template <class Out, class HostView, class Work, class Take>
  void run(HostView const& skies, std::int64_t rows, std::int64_t length, Work const& work, Take const& take) {
    using In = typename HostView::const_value_type;
    using Space = typename HostView::memory_space;
    static_assert(Kokkos::SpaceAccessibility<Kokkos::HostSpace, Space>::accessible);
    Kokkos::View<In***, Kokkos::LayoutRight, Space> const all = skies;
    require(all.span_is_contiguous(), "sht: the skies are not contiguous");
    require(rows >= 0 && length >= 0, "sht: the output is ", rows, " x ", length);
    auto const* const bytes = reinterpret_cast<std::byte const*>(all.data());
    auto const size = static_cast<std::int64_t>(all.extent(1) * all.extent(2) * sizeof(In));
    run(Traffic{.first = 0,
                .end = static_cast<std::int64_t>(all.extent(0)),
                .input_bytes = size,
                .output_bytes = rows * length * std::int64_t{sizeof(Out)},
                .read = [&](std::int64_t sky,
                            std::span<std::byte> input) { std::copy_n(bytes + sky * size, size, input.data()); },
                .work =
                    [&](std::int64_t /*sky*/, std::byte* input, std::byte* output) {
                      work(Maps<In, Exec>(reinterpret_cast<In*>(input), all.extent(1), all.extent(2)),
                           Maps<Out, Exec>(reinterpret_cast<Out*>(output), rows, length));
                    },
                .write = [&](std::int64_t sky, Bytes output) { take(sky, values_in<Out>(output)); },
                .pinned = !is_gpu<Exec> || std::is_same_v<Space, detail::PinnedSpace> ? bytes : nullptr});
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace thresher::sht
