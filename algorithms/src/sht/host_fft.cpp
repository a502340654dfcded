// This file compiles the one-dimensional FFT of ducc. All of its files here may be used under the BSD licence.

#include "sht/host_fft.hpp"

// The user's program may have a ducc of its own.
#define DUCC0_NAMESPACE thresher_ducc
#define DUCC0_NO_LOWLEVEL_THREADING

#include <ducc0/fft/fft.h>
#include <ducc0/fft/fft1d_impl.h>
#include <ducc0/infra/threading.cc>  // NOLINT(bugprone-suspicious-include)

namespace thresher::detail {

struct HostFft::Plan : thresher_ducc::detail_fft::pocketfft_c<double> {
  using pocketfft_c::pocketfft_c;
};

HostFft::HostFft(int length) : plan_(std::make_shared<Plan>(length, /*vectorize=*/true)) {}

std::size_t HostFft::scratch_size() const { return 2 * plan_->bufsize(); }

void HostFft::run(double* rows, int batch, bool is_forward, double* scratch) const {
  using Number = thresher_ducc::Cmplx<double>;
  for (int row = 0; row < batch; ++row) {
    plan_->exec_copyback(reinterpret_cast<Number*>(rows) + row * plan_->length(), reinterpret_cast<Number*>(scratch),
                         1.0, is_forward);
  }
}

}  // namespace thresher::detail
