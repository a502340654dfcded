// This file passes Arrays to the vector kernels, as Views of their precision.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/engine/vectors.hpp>
#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>

namespace thresher::engine {
namespace {

/// Calls `use` with a float or a double, whichever the arrays hold.
template <class Use, class... Others>
auto with_real(Use const& use, Array const& first, Others const&... others) {
  require(first.type.kind == NumberType::Kind::real && first.type.bytes >= 4 && ((others.type == first.type) && ...),
          "the arrays must all be float32 or all be float64");
  return first.type.bytes == 4 ? use(float{}) : use(double{});
}

/// Calls `use` with the instance, and the arrays as Views of their precision.
template <class Use, class... Arrays>
void on_views(Where const& where, Use const& use, Arrays const&... arrays) {
  on(where, [&](auto const& exec) {
    with_real([&](auto real) { use(exec, view_of<decltype(real)>(exec, arrays)...); }, arrays...);
  });
}

/// Keeps one plan, and a place for its result, for all calls on a backend.
template <class Exec>
class Reductions {
 public:
  explicit Reductions(Exec const& exec)
      : plan_(exec), result_(to_device(exec, "thresher::vector::result", std::vector<double>(2))) {}

  template <class T>
  std::array<double, 2> run(Exec const& exec, Reduction reduction, Vector<T const, Exec> const& x,
                            Vector<T const, Exec> const& y) {
    using Plan = vector::ReductionPlan<Exec>;
    typename Plan::template Result<double> const one(result_.data());
    typename Plan::template Result<vector::Moments> const two(reinterpret_cast<vector::Moments*>(result_.data()));
    if (reduction == Reduction::sum) plan_.sum(exec, x, one);
    if (reduction == Reduction::dot) plan_.dot(exec, x, y, one);
    if (reduction == Reduction::norm) plan_.norm(exec, x, one);
    if (reduction == Reduction::min) plan_.min(exec, x, one);
    if (reduction == Reduction::max) plan_.max(exec, x, one);
    if (reduction == Reduction::moments) plan_.moments(exec, x, two);
    auto const values = to_host(exec, result_);
    return {values[0], values[1]};
  }

 private:
  vector::ReductionPlan<Exec> plan_;
  Vector<double, Exec> result_;
};

template <class View>
using Read = typename View::const_type;

/// Passes each call on to the library, in the Arrays' precision.
class VectorKernels final : public Vectors {
 public:
  void add(Where const& where, Array const& a, Array const& b, Array const& out) override {
    on_views(where, [](auto const& exec, auto x, auto y, auto sum) { vector::add(exec, x, y, sum); }, a, b, out);
  }

  void axpy(Where const& where, double alpha, Array const& x, Array const& y) override {
    auto const run = [&]<class View>(auto const& exec, View in, View out) {
      vector::axpy(exec, static_cast<typename View::value_type>(alpha), Read<View>(in), out);
    };
    on_views(where, run, x, y);
  }

  void root_plus_sine(Where const& where, Array const& a, Array const& out) override {
    on_views(where, [](auto const& exec, auto in, auto result) { vector::root_plus_sine(exec, in, result); }, a, out);
  }

  std::array<double, 2> reduce(Where const& where, Reduction reduction, Array const& x, Array const& y) override {
    std::array<double, 2> result{};
    auto const run = [&]<class Exec, class View>(Exec const& exec, View first, View second) {
      result = kept<Reductions<Exec>>(exec).template run<typename View::value_type>(exec, reduction, first, second);
    };
    on_views(where, run, x, y);
    return result;
  }

  void fill_uniform(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double low,
                    double high) override {
    vector::UniformOptions const options{seed, stream, low, high};
    on_views(where, [&](auto const& exec, auto view) { vector::fill_uniform(exec, view, options); }, out);
  }

  void fill_normal(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double mean,
                   double deviation) override {
    vector::NormalOptions const options{seed, stream, mean, deviation};
    on_views(where, [&](auto const& exec, auto view) { vector::fill_normal(exec, view, options); }, out);
  }

  std::unique_ptr<VectorRun> make_run(Backend backend, std::int64_t elements, Timings* timings) override {
    return make_vector_run(backend, elements, timings);
  }
};

}  // namespace

Vectors& vector_kernels() {
  static VectorKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
