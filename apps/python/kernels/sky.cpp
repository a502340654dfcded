#include "device.hpp"
#include "kernels/sky.hpp"

#include <thresher/core/detail/reduce.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/io/sky/map_file.hpp>
#include <thresher/sht/detail/analyser.hpp>
#include <thresher/sht/detail/harmonics.hpp>
#include <thresher/sht/detail/unseen.hpp>

#include <functional>
#include <map>

namespace thresher::python {
using namespace engine;
namespace {

using detail::Harmonics;
using detail::Rows;
using sht::Fields;

Rows rows_of(Array const& array, char kind, int parts) {
  require("iufc"[static_cast<int>(array.type.kind)] == kind && static_cast<int>(array.type.bytes) >= 4 * parts,
          "sht: an array is of the wrong type");
  Index const count = array.size(1);
  return {array.data, static_cast<int>(array.type.bytes) == 4 * parts, count, array.shape.back(), parts};
}
Rows reals(Array const& array) { return rows_of(array, 'f', 1); }
Rows complexes(Array const& array) { return rows_of(array, 'c', 2); }

template <class Exec>
class SkyPlanOn : public SkyPlan {
 public:
  SkyPlanOn(Exec const& exec, sht::Grid const& grid, Options const& options)
      : options_(options),
        plan_(std::make_shared<detail::Transformer<Exec>>(exec, grid, options.band, options.polarised)),
        reducer_(exec, "thresher::sht::partials"),
        counts_(allocate<detail::CountOddPixels::Value>(exec, "thresher::sht::odd_pixels", 1)) {
    plan_->before_pass = [] {
      if (is_cancelled()) throw Cancelled();
    };
  }

  void synthesis(Where const& where, Fields fields, Array const& alm, Array const& maps) override {
    on(where, [&](auto const& /*exec*/) { plan_->synthesis(complexes(alm), reals(maps), fields); });
  }

  void adjoint(Where const& where, Fields fields, Array const& maps, Array const& alm) override {
    with_seen(where, maps, [&](Rows const& seen) { plan_->adjoint(seen, complexes(alm), fields); });
  }

  void iterate(Where const& where, Fields fields, Array const& maps, Array const& alm, int iterations) override {
    with_seen(where, maps, [&](Rows const& seen) { analyser(fields).iterate(seen, complexes(alm), iterations); });
  }

  std::vector<sht::Fit> least_squares(Where const& where, Fields fields, Array const& maps, Array const& alm,
                                      double tolerance, int max_iterations) override {
    std::vector<sht::Fit> fits;
    with_seen(where, maps, [&](Rows const& seen) {
      fits = analyser(fields).least_squares(seen, complexes(alm), {tolerance, max_iterations});
    });
    return fits;
  }

  bool is_finite(Where const& where, Array const& maps) override {
    return on(where, [&](auto const& /*exec*/) { return count_odd_pixels(maps).not_finite == 0; });
  }

 private:
  /// Waits.
  detail::CountOddPixels::Value count_odd_pixels(Array const& maps) const {
    Exec const& exec = plan_->exec();
    auto const count = [&]<class T>(T /*real*/) {
      reducer_(exec, "thresher::sht::count_odd_pixels", detail::CountOddPixels{io::sky::unseen}, counts_.data(),
               view_of<T>(exec, maps));
    };
    with_real(count, maps);
    return to_host(exec, counts_).front();
  }

  /// Calls `work` with the maps, or with a copy that has 0 for UNSEEN. Throws if a pixel is not finite.
  void with_seen(Where const& where, Array const& maps, std::function<void(Rows const&)> const& work) const {
    on(where, [&](auto const& /*exec*/) {
      Rows seen = reals(maps);
      auto const odd = count_odd_pixels(maps);
      require(odd.not_finite == 0, "the maps are NaN or infinite in ", odd.not_finite,
              " of their pixels, which would ruin every a_lm; mask those, or set them to UNSEEN");
      if (odd.unseen == 0) return work(seen);
      Exec const& exec = plan_->exec();
      auto const work_on_copy = [&]<class T>(T /*real*/) {
        auto const pixels = view_of<T>(exec, maps);
        auto const copy = allocate<T>(exec, "thresher::sht::seen", length(pixels));
        detail::transform(exec, "thresher::sht::clear_unseen", detail::WhereUnseen{io::sky::unseen, 0}, copy, pixels,
                          pixels);
        seen.data = copy.data();
        work(seen);
        fence(exec, "thresher::sht::seen");  // The copy must outlive the kernels that read it.
      };
      with_real(work_on_copy, maps);
    });
  }

  detail::Analyser<Exec> const& analyser(Fields fields) {
    return analysers_.try_emplace(fields, plan_, fields, options_.ring_weights, options_.pixel_weights).first->second;
  }

  Options options_;
  std::shared_ptr<detail::Transformer<Exec>> plan_;
  detail::Reducer<Exec> reducer_;
  Vector<detail::CountOddPixels::Value, Exec> counts_;
  std::map<Fields, detail::Analyser<Exec>> analysers_;
};

}  // namespace

std::shared_ptr<SkyPlan> SkyPlan::make(Where const& where, sht::Grid const& grid, Options const& options) {
  return on(where, [&]<class Exec>(Exec const& exec) -> std::shared_ptr<SkyPlan> {
    return keep(std::make_shared<SkyPlanOn<Exec>>(exec, grid, options));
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

void mark_unseen(Where const& where, Array const& maps, Array const& out) {
  require(!reals(out).is_float, "sht: an array is of the wrong type");
  on(where, [&](auto const& exec) {
    auto const result = view_of<double>(exec, out);
    auto const mark = [&]<class T>(T /*real*/) {
      detail::transform(exec, "thresher::sht::mark_unseen", detail::WhereUnseen{io::sky::unseen, io::sky::unseen},
                        result, view_of<T>(exec, maps), result);
    };
    with_real(mark, maps);
  });
}

}  // namespace thresher::python
