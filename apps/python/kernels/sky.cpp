#include <thresher/core/detail/transform.hpp>
#include <thresher/io/sky/map_file.hpp>
#include <thresher/python/kernels/device.hpp>
#include <thresher/python/kernels/sky.hpp>
#include <thresher/sht/detail/analyser.hpp>
#include <thresher/sht/detail/harmonics.hpp>

#include <map>

namespace thresher::python {
namespace {

using detail::Harmonics;
using detail::Rows;
using sht::Fields;

Rows rows_of(Array const& array, char kind, int parts) {
  detail::require(array.kind == kind && array.item_bytes >= 4 * parts, "sht: an array is of the wrong type");
  detail::Index const count = array.size(1);
  return {array.data, array.item_bytes == 4 * parts, count, array.shape.back(), parts};
}
Rows reals(Array const& array) { return rows_of(array, 'f', 1); }
Rows complexes(Array const& array) { return rows_of(array, 'c', 2); }

template <class Exec>
class SkyPlanOn : public SkyPlan {
 public:
  SkyPlanOn(Exec const& exec, sht::Grid const& grid, Options const& options)
      : options_(options),
        plan_(std::make_shared<detail::Transformer<Exec>>(exec, grid, options.band, options.polarised)) {
    plan_->before_pass = throw_if_cancelled;
  }

  void synthesis(Where const& where, Fields fields, Array const& alm, Array const& maps) override {
    on(where, [&](auto const& /*exec*/) { plan_->synthesis(complexes(alm), reals(maps), fields); });
  }

  void adjoint(Where const& where, Fields fields, Array const& maps, Array const& alm) override {
    on(where, [&](auto const& /*exec*/) { plan_->adjoint(reals(maps), complexes(alm), fields); });
  }

  void iterate(Where const& where, Fields fields, Array const& maps, Array const& alm, int iterations) override {
    on(where, [&](auto const& /*exec*/) { analyser(fields).iterate(reals(maps), complexes(alm), iterations); });
  }

  std::vector<sht::Fit> least_squares(Where const& where, Fields fields, Array const& maps, Array const& alm,
                                      double tolerance, int max_iterations) override {
    return on(where, [&](auto const& /*exec*/) {
      return analyser(fields).least_squares(reals(maps), complexes(alm), {tolerance, max_iterations});
    });
  }

 private:
  detail::Analyser<Exec> const& analyser(Fields fields) {
    return analysers_.try_emplace(fields, plan_, fields, options_.ring_weights, options_.pixel_weights).first->second;
  }

  Options options_;
  std::shared_ptr<detail::Transformer<Exec>> plan_;
  std::map<Fields, detail::Analyser<Exec>> analysers_;
};

/// `otherwise`, or `instead` where `pixel` is UNSEEN to within healpy's tolerance.
struct WhereUnseen {
  double instead;

  template <class Pixel, class T>
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Pixel pixel, T otherwise) const {
    constexpr double unseen = io::sky::unseen;
    return pixel >= unseen * (1 + 1e-5) && pixel <= unseen * (1 - 1e-5) ? static_cast<T>(instead) : otherwise;
  }
};

}  // namespace

std::shared_ptr<SkyPlan> SkyPlan::make(Where const& where, sht::Grid const& grid, Options const& options) {
  return on(where, [&]<class Exec>(Exec const& exec) -> std::shared_ptr<SkyPlan> {
    return keep<SkyPlanOn<Exec>>(exec, grid, options);
  });
}

void spectra(Where const& where, sht::Band band, Array const& first, Array const& second, Array const& out) {
  on(where, [&]<class Exec>(Exec const& exec) {
    Harmonics<Exec>::spectra(exec, band, complexes(first), complexes(second), reals(out));
  });
}

void filter(Where const& where, sht::Band band, Array const& filter, Array const& alm) {
  on(where, [&]<class Exec>(Exec const& exec) { Harmonics<Exec>::filter(exec, band, reals(filter), complexes(alm)); });
}

void draw(Where const& where, sht::Band band, Array const& spectra, Array const& alm, std::uint64_t seed) {
  on(where,
     [&]<class Exec>(Exec const& exec) { Harmonics<Exec>::draw(exec, band, reals(spectra), complexes(alm), seed, 0); });
}

void reorder(Where const& where, Array const& in, Array const& out, bool to_ring) {
  on(where, [&]<class Exec>(Exec const& exec) { Harmonics<Exec>::reorder(exec, reals(in), reals(out), to_ring); });
}

void clear_unseen(Where const& where, Array const& maps, Array const& out) {
  on(where, [&](auto const& exec) {
    auto const clear = [&]<class T>(T /*real*/) {
      auto const pixels = view_of<T>(exec, maps);
      detail::transform(exec, "thresher::sht::clear_unseen", WhereUnseen{0}, view_of<T>(exec, out), pixels, pixels);
    };
    with_real(clear, maps, out);
  });
}

void mark_unseen(Where const& where, Array const& maps, Array const& out) {
  detail::require(!reals(out).is_float, "sht: an array is of the wrong type");
  on(where, [&](auto const& exec) {
    auto const result = view_of<double>(exec, out);
    auto const mark = [&]<class T>(T /*real*/) {
      detail::transform(exec, "thresher::sht::mark_unseen", WhereUnseen{io::sky::unseen}, result,
                        view_of<T>(exec, maps), result);
    };
    with_real(mark, maps);
  });
}

}  // namespace thresher::python
