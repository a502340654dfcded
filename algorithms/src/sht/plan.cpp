// This file passes the calls of a Plan to its Transformer, so that users need not compile the kernels.

#include "sht/transformer.hpp"

#include <thresher/sht/plan.hpp>

namespace thresher::sht {

template <class Exec>
Plan<Exec>::Plan(Exec const& exec, Grid const& grid, PlanOptions const& options)
    : impl_(std::make_shared<detail::Transformer<Exec>>(exec, grid, options.band_on(grid), options.polarised)) {}

template <class Exec>
std::int64_t Plan<Exec>::bytes(Grid const& grid, PlanOptions const& options) {
  return detail::Transformer<Exec>::bytes(grid, options.band_on(grid), options.polarised);
}

template <class Exec>
Grid const& Plan<Exec>::grid() const {
  return impl_->grid();
}

template <class Exec>
Band Plan<Exec>::band() const {
  return impl_->band();
}

template <class Exec>
void Plan<Exec>::before_each_pass(std::function<void()> visit) {
  impl_->before_pass = std::move(visit);
}

template <class Exec>
void Plan<Exec>::synthesis(ComplexIn<Exec> alm, RealOut<Exec> maps, Fields fields) {
  impl_->synthesis(alm, maps, fields);
}

template <class Exec>
void Plan<Exec>::adjoint(RealIn<Exec> maps, ComplexOut<Exec> alm, Fields fields) {
  impl_->adjoint(maps, alm, fields);
}

template <class Exec>
void Plan<Exec>::legendre(ComplexIn<Exec> alm, RingModes<Exec> const& modes, Fields fields) {
  impl_->legendre(alm, modes, fields, false);
}

template <class Exec>
void Plan<Exec>::legendre_transpose(typename RingModes<Exec>::const_type const& modes, ComplexOut<Exec> alm,
                                    Fields fields) {
  impl_->legendre(alm, modes, fields, true);
}

template <class Exec>
void Plan<Exec>::ring_fft(typename RingModes<Exec>::const_type const& modes, RealOut<Exec> maps) {
  impl_->ring_fft(modes, maps, false);
}

template <class Exec>
void Plan<Exec>::ring_fft_transpose(RealIn<Exec> maps, RingModes<Exec> const& modes) {
  impl_->ring_fft(modes, maps, true);
}

#define THRESHER_INSTANTIATE(Exec) template class Plan<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
