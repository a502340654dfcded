// This file spoils the second value of every FFT on the CPU by one part in 100,000, for the tests of --verify. With
// BRIEF_FAULT it spoils only the 40th to the 69th, which at nside 8 come after the first estimate of T and within that
// of Q and U.

#include <atomic>
#include <cstdlib>

void right_fft(void const* plan, double* rows, int batch, bool is_forward,
               double* scratch) asm("__real__ZNK8thresher6detail7HostFft3runEPdibS2_");
void faulty_fft(void const* plan, double* rows, int batch, bool is_forward,
                double* scratch) asm("__wrap__ZNK8thresher6detail7HostFft3runEPdibS2_");

void faulty_fft(void const* plan, double* rows, int batch, bool is_forward, double* scratch) {
  static std::atomic<int> calls = 0;
  right_fft(plan, rows, batch, is_forward, scratch);
  int const call = ++calls;
  if (std::getenv("BRIEF_FAULT") == nullptr || (call >= 40 && call < 70)) rows[2] *= 1 + 1e-5;
}
