// NVIDIA's own libraries on the same steps.

#include "vector_step.hpp"

#ifdef KOKKOS_ENABLE_CUDA

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cublas_v2.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace thresher::benchmarks {
namespace {

using Exec = Kokkos::Cuda;

/// Both libraries are fastest with 32-bit lengths.
int narrow_length(Index size) {
  require(size <= std::numeric_limits<int>::max(), "this step takes fewer than 2^31 elements");
  return static_cast<int>(size);
}

/// CUB's temporary storage, which only a step's cold run has to make.
class Workspace {
 public:
  /// `call` takes the storage, its size and the stream.
  template <class Call>
  void run(Exec const& exec, Call const& call) {
    std::size_t bytes = storage_.size();
    if (bytes == 0) {
      check_cuda(call(nullptr, bytes, exec.cuda_stream()));
      storage_ = allocate<char>(exec, "thresher::benchmark::cub", static_cast<Index>(bytes));
    }
    check_cuda(call(storage_.data(), bytes, exec.cuda_stream()));
  }

 private:
  Vector<char, Exec> storage_;
};

template <class Real>
struct Product {
  Real const* x;
  Real const* y;
  __host__ __device__ Real operator()(int i) const { return x[i] * y[i]; }
};

template <class Real>
void add_cub_reductions(Steps& steps) {
  using Data = VectorData<Real, Exec>;
  using Reduce = cub::DeviceReduce;
  auto const add = [&](char const* name, int streams, auto call) {
    auto const work = [call, workspace = std::make_shared<Workspace>()](Exec const& exec, Data const& d) {
      workspace->run(exec, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
        return call(storage, bytes, d, narrow_length(length(d.x)), stream);
      });
    };
    VectorSteps<Real, Exec>{steps, "cub"}.reducing(name, streams, work);
  };
  add("sum", 1, [](void* storage, std::size_t& bytes, Data const& d, int size, cudaStream_t stream) {
    return Reduce::Sum(storage, bytes, d.x.data(), d.narrow.data(), size, stream);
  });
  add("min", 1, [](void* storage, std::size_t& bytes, Data const& d, int size, cudaStream_t stream) {
    return Reduce::Min(storage, bytes, d.x.data(), d.narrow.data(), size, stream);
  });
  add("max", 1, [](void* storage, std::size_t& bytes, Data const& d, int size, cudaStream_t stream) {
    return Reduce::Max(storage, bytes, d.x.data(), d.narrow.data(), size, stream);
  });
  add("dot", 2, [](void* storage, std::size_t& bytes, Data const& d, int size, cudaStream_t stream) {
    auto const products =
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Product<Real>{d.x.data(), d.y.data()});
    return Reduce::Sum(storage, bytes, products, d.narrow.data(), size, stream);
  });
}

Prepared cub_scan(Settings const& settings) {
  int const size = narrow_length(settings.elements);
  auto const counts = scrambled<std::uint32_t, Exec>(size);
  auto const offsets = scrambled<std::uint32_t, Exec>(size);
  auto const work = [=, workspace = Workspace()](Exec const& exec) mutable {
    workspace.run(exec, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceScan::ExclusiveSum(storage, bytes, counts.data(), offsets.data(), size, stream);
    });
  };
  return {8.0 * size, timed<Exec>(work), [=] { return element_of(offsets, size - 1); }};
}

Prepared cub_compact(Settings const& settings) {
  int const size = narrow_length(settings.elements);
  auto const in = scrambled<float, Exec>(size);
  auto const out = scrambled<float, Exec>(size);
  auto const count = scrambled<int, Exec>(1);
  auto const work = [=, workspace = Workspace()](Exec const& exec) mutable {
    workspace.run(exec, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceSelect::If(storage, bytes, in.data(), out.data(), count.data(), size, IsBelowFour{}, stream);
    });
  };
  return {5.0 * size, timed<Exec>(work), [=] { return element_of(count, 0); }};
}

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class Real>
void add_cublas(Steps& steps) {
  using Data = VectorData<Real, Exec>;
  constexpr cudaDataType type = sizeof(Real) == 4 ? CUDA_R_32F : CUDA_R_64F;
  auto const owner = std::make_shared<std::shared_ptr<cublasContext>>();
  auto const handle = [owner](Exec const& exec, cublasPointerMode_t scalars) {
    if (!*owner) {
      cublasHandle_t made = nullptr;
      check_cublas(cublasCreate(&made));
      owner->reset(made, cublasDestroy);
      check_cublas(cublasSetStream(made, exec.cuda_stream()));
    }
    check_cublas(cublasSetPointerMode(owner->get(), scalars));
    return owner->get();
  };
  auto const size = [](Data const& d) { return narrow_length(length(d.x)); };

  VectorSteps<Real, Exec> const add{steps, "cublas"};
  add.writing("axpy", 3, [=](Exec const& exec, Data const& d) {
    Real const alpha = 2.5;
    check_cublas(cublasAxpyEx(handle(exec, CUBLAS_POINTER_MODE_HOST), size(d), &alpha, type, d.x.data(), type, 1,
                              d.out.data(), type, 1, type));
  });
  add.reducing("dot", 2, [=](Exec const& exec, Data const& d) {
    check_cublas(cublasDotEx(handle(exec, CUBLAS_POINTER_MODE_DEVICE), size(d), d.x.data(), type, 1, d.y.data(), type,
                             1, d.narrow.data(), type, type));
  });
  add.reducing("norm", 1, [=](Exec const& exec, Data const& d) {
    check_cublas(cublasNrm2Ex(handle(exec, CUBLAS_POINTER_MODE_DEVICE), size(d), d.x.data(), type, 1, d.narrow.data(),
                              type, type));
  });
}

}  // namespace

void add_vendor_steps(Steps& steps) {
  add_cub_reductions<float>(steps);
  add_cub_reductions<double>(steps);
  steps.push_back({step_name<Exec>("scan_u32", "cub"), cub_scan});
  steps.push_back({step_name<Exec>("compact_f32", "cub"), cub_compact});
  add_cublas<float>(steps);
  add_cublas<double>(steps);
}

}  // namespace thresher::benchmarks

#endif
