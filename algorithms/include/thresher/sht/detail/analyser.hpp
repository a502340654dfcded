#pragma once

#include <thresher/sht/detail/transformer.hpp>
#include <thresher/sht/fit.hpp>

#include <memory>
#include <vector>

namespace thresher::detail {

template <class Exec>
class Analyser {
 public:
  Analyser(std::shared_ptr<Transformer<Exec> const> plan, sht::Fields fields, std::vector<double> const& ring_weights,
           std::vector<double> const& pixel_weights);
  Analyser(Analyser const&) = delete;
  Analyser& operator=(Analyser const&) = delete;
  ~Analyser();

  void iterate(Rows const& maps, Rows const& alm, int iterations) const;
  std::vector<sht::Fit> least_squares(Rows const& maps, Rows const& alm, sht::LeastSquaresOptions const& options) const;
  std::vector<double> residuals(Rows const& maps, Rows const& alm) const;
  void smooth(Rows const& maps, Rows const& beam, Rows const& out, int iterations) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
