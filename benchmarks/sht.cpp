#include "sht/legendre.hpp"
#include "sht/series_tensor.hpp"
#include "sky_analysis_steps.hpp"
#include "sky_load.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/sht/plan.hpp>
#include <thresher/sht/stream.hpp>

namespace thresher::benchmarks {
namespace {

using Number = Kokkos::complex<double>;

/// Says which sky a step works on. lmax is 2 nside, and the Gauss grid has 2 nside rings of 4 nside pixels.
struct Kind {
  bool gauss = false;
  sht::Fields fields = sht::Fields::scalar;

  sht::Grid grid(int nside) const {
    return gauss ? sht::Grid::gauss_legendre(2 * nside, 4 * nside) : sht::Grid::healpix(nside);
  }
  sht::PlanOptions options(int nside) const {
    return {.lmax = 2 * nside - (gauss ? 1 : 0), .polarised = fields == sht::Fields::qu};
  }
};

/// The a_lm and the maps are both `scrambled`, as the peer's are.
template <class Exec>
struct SkyLoad {
  SkyLoad(int nside, Kind kind)
      : fields(kind.fields),
        rows(static_cast<int>(fields)),
        operations(legendre_operations<Exec>(kind.grid(nside), kind.options(nside).band_on(kind.grid(nside)),
                                             sht::spin_of(fields, 0))),
        device_bytes(sht::Plan<Exec>::bytes(kind.grid(nside), kind.options(nside))),
        plan(Exec(), kind.grid(nside), kind.options(nside)),
        alm_values(scrambled<double, Exec>(2 * rows * plan.band().size())),
        map_values(scrambled<double, Exec>(rows * plan.grid().pixels())),
        alm(reinterpret_cast<Number*>(alm_values.data()), rows, plan.band().size()),
        maps(map_values.data(), rows, plan.grid().pixels()) {}

  sht::RingModes<Exec> make_modes() {
    Index const rings = std::ssize(plan.grid().rings());
    mode_values = scrambled<double, Exec>(2 * rows * rings * (plan.band().mmax + 1));
    return sht::RingModes<Exec>(reinterpret_cast<Number*>(mode_values.data()), rows, rings, plan.band().mmax + 1);
  }

  double bytes() const { return 8 * static_cast<double>(alm_values.size() + map_values.size()); }

  sht::Fields fields;
  Index rows;
  double operations;
  Index device_bytes;
  sht::Plan<Exec> plan;
  Vector<double, Exec> alm_values;
  Vector<double, Exec> map_values;
  Vector<double, Exec> mode_values;
  sht::Alm<double, Exec> alm;
  sht::Maps<double, Exec> maps;
};

template <class Exec>
Prepared whole(Settings const& settings, Kind kind, bool adjoint) {
  auto const load = std::make_shared<SkyLoad<Exec>>(settings.nside, kind);
  auto const run = [=](Exec const&) {
    adjoint ? load->plan.adjoint(load->maps, load->alm, load->fields)
            : load->plan.synthesis(load->alm, load->maps, load->fields);
  };
  auto const checksum = [=] {
    auto const& result = adjoint ? load->alm_values : load->map_values;
    return element_of(result, thresher::length(result) / 3);
  };
  return {load->bytes(), timed<Exec>(run), checksum, load->operations, static_cast<double>(load->device_bytes)};
}

template <class Exec>
Prepared stage(Settings const& settings, bool legendre, bool transposed) {
  auto const load = std::make_shared<SkyLoad<Exec>>(settings.nside, Kind{});
  auto const modes = load->make_modes();
  auto const run = [=](Exec const&) {
    if (legendre)
      return transposed ? load->plan.legendre_transpose(modes, load->alm) : load->plan.legendre(load->alm, modes);
    transposed ? load->plan.ring_fft_transpose(load->maps, modes) : load->plan.ring_fft(modes, load->maps);
  };
  auto const values = load->mode_values.size() + (legendre ? load->alm_values : load->map_values).size();
  return {8 * static_cast<double>(values), timed<Exec>(run), {}, legendre ? load->operations : 0};
}

/// The cold run has cuFFT's start in it.
template <class Exec>
Prepared planning(Settings const& settings) {
  return {0, [nside = settings.nside] {
            Stopwatch const watch;
            sht::Plan<Exec> const plan(Exec(), Kind{}.grid(nside), Kind{}.options(nside));
            return watch.seconds();
          }};
}

constexpr Index streamed_skies = 16;

/// Measures the time of one sky among `streamed_skies`, from pinned memory to pinned memory.
template <class Exec>
Prepared streamed(Settings const& settings, bool adjoint) {
  struct State {
    explicit State(int nside) : plan(queue.exec(), Kind{}.grid(nside), Kind{}.options(nside)), stream(queue.exec()) {}
    Queue<Exec> queue;
    sht::Plan<Exec> plan;
    sht::Stream<Exec> stream;
  };
  auto const state = std::make_shared<State>(settings.nside);
  Index const alm = state->plan.band().size();
  Index const pixels = state->plan.grid().pixels();
  Index const length = adjoint ? pixels : 2 * alm;
  auto const skies = allocate_pinned<double, Exec>("thresher::benchmark::skies", streamed_skies * length);
  auto const one = scrambled<double, Exec>(length);
  for (Index sky = 0; sky < streamed_skies; ++sky)
    Kokkos::deep_copy(slice(skies, sky * length, (sky + 1) * length), one);
  auto const run = [=] {
    using Space = typename decltype(skies)::memory_space;
    auto const take = [](Index, auto) {};
    Stopwatch const watch;
    if (adjoint) {
      Kokkos::View<double***, Kokkos::LayoutRight, Space> const all(skies.data(), streamed_skies, 1, pixels);
      state->stream.template run<Number>(
          all, 1, alm, [&](auto const& in, auto const& out) { state->plan.adjoint(in, out); }, take);
    } else {
      Kokkos::View<Number***, Kokkos::LayoutRight, Space> const all(reinterpret_cast<Number*>(skies.data()),
                                                                    streamed_skies, 1, alm);
      state->stream.template run<double>(
          all, 1, pixels, [&](auto const& in, auto const& out) { state->plan.synthesis(in, out); }, take);
    }
    return watch.seconds() / streamed_skies;
  };
  return {8 * static_cast<double>(pixels + 2 * alm), run};
}

template <class Exec>
Prepared map_download(Settings const& settings) {
  auto const from = scrambled<double, Exec>(Kind{}.grid(settings.nside).pixels());
  auto const to = allocate_pinned<double, Exec>("thresher::benchmark::map", thresher::length(from));
  return {8 * static_cast<double>(from.size()),
          timed<Exec>([=](Exec const& exec) { Kokkos::deep_copy(exec, to, from); })};
}

/// Runs the Legendre stage's main kernel alone, on tensor cores or without them. It makes the passes that a plan would.
template <class Exec>
Prepared swept(Settings const& settings, int maps, bool on_tensor_cores, bool transposed) {
  sht::Grid const grid = Kind{}.grid(settings.nside);
  detail::SeriesLayout const layout(grid, {2 * settings.nside}, 0);
  auto const table =
      std::make_shared<detail::SeriesTable<Exec>>(Exec(), layout, detail::tensor_piece, detail::stretches);
  Index const way = 4 * maps * layout.steps();
  Index const block = std::ssize(grid.rings()) * detail::Modes::block;
  Index const row = detail::divide_up(layout.orders, detail::Modes::block) * block;
  auto const terms = scrambled<double, Exec>(2 * way);
  auto const modes = scrambled<double, Exec>(2 * row * maps);
  detail::Modes const laid_out{reinterpret_cast<detail::Complex*>(modes.data()), row, block, detail::Modes::block,
                               true};
  detail::SeriesPass const pass{table->series(), table->series().points, false, laid_out, terms.data(), way};
  detail::fill_stretches(Exec(), pass);
  int const rows = detail::rows_of_pass(maps, transposed);
  auto const run = [=, kept = std::tuple(table, terms, modes)](Exec const& exec) {
    for (int first = 0; on_tensor_cores && first < maps; first += rows) {
      detail::SeriesPass own = pass.from_row(first);
      own.terms += first * way / maps;
      transposed ? detail::project_on_tensor_cores(exec, own, rows) : detail::sum_on_tensor_cores(exec, own, rows);
    }
    if (on_tensor_cores) return;
    if (maps == 1) return transposed ? detail::project_series<4, 8>(exec, pass) : detail::sum_series<4, 8>(exec, pass);
    transposed ? detail::project_series<8, 8>(exec, pass) : detail::sum_series<8, 8>(exec, pass);
  };
  double const of_a_pass = operations_of<Exec>(table->series(), layout, table->series().points, 4 * rows);
  return {0, timed<Exec>(run), {}, of_a_pass * maps / rows};
}

template <class Exec>
void add_sweep(Steps& steps) {
  for (bool const tensor : {false, true}) {
    int const most_maps = !tensor ? 2 : detail::has_double_tensor_cores() ? 8 : 0;
    for (int maps = 1; maps <= most_maps; maps *= 2) {
      for (bool const back : {false, true}) {
        steps.push_back(
            {step_name<Exec>(message("sweep_", maps, tensor ? "_tensor" : "_vector", back ? "_transpose" : "")),
             [=](Settings const& s) { return swept<Exec>(s, maps, tensor, back); }});
      }
    }
  }
}

template <class Exec>
void add_transforms(Steps& steps) {
  auto const add = [&](std::string const& work, auto const& prepare) {
    steps.push_back({step_name<Exec>("sht_" + work), prepare});
  };
  for (bool const back : {false, true}) {
    std::string const way = back ? "adjoint" : "synthesis";
    add(way, [=](Settings const& s) { return whole<Exec>(s, {}, back); });
    add(way + "_spin2", [=](Settings const& s) { return whole<Exec>(s, {.fields = sht::Fields::qu}, back); });
    if constexpr (is_gpu<Exec>) {
      add(way + "_gauss", [=](Settings const& s) { return whole<Exec>(s, {.gauss = true}, back); });
      add(way + "_streamed", [=](Settings const& s) { return streamed<Exec>(s, back); });
    }
    add(back ? "legendre_transpose" : "legendre", [=](Settings const& s) { return stage<Exec>(s, true, back); });
    add(back ? "ring_fft_transpose" : "ring_fft", [=](Settings const& s) { return stage<Exec>(s, false, back); });
  }
  add("plan", planning<Exec>);
  add_sky_analysis<Exec>(steps);
  if constexpr (is_gpu<Exec>) {
    steps.push_back({step_name<Exec>("sht_download", "ceiling"), map_download<Exec>});
    add_sweep<Exec>(steps);
  }
}

}  // namespace

void add_sht_steps(Steps& steps) {
  for_each_backend([&](auto backend) { add_transforms<typename decltype(backend)::type>(steps); });
}

}  // namespace thresher::benchmarks
