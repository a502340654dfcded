#pragma once

// A Recipe says what is to be done to a sky, without Kokkos. The commands and the Python package both describe their
// work in this way, and a RecipeRunner carries it out:
//
//   maps -> prepare -> analyse -+                            +-> spectra
//                               +-> a_lm -> filter -> rotate +
//   power -------> draw --------+                            +-> synthesise -> restore -> maps

#include <thresher/core/array.hpp>
#include <thresher/sht/coordinates.hpp>
#include <thresher/sht/fit.hpp>
#include <thresher/sht/grid.hpp>

namespace thresher::sht {

/// HEALPix marks a pixel without data by this value.
inline constexpr double unseen = -1.6375e30;

/// Counts the pixels which a transform cannot take as they are.
struct OddPixels {
  std::int64_t marked;
  std::int64_t not_finite;
};

/// Says how stored pixels become the values that a transform takes. Kernels and the host both ask here.
struct Preparation {
  bool nested = false;
  /// This value marks missing data, as `unseen` does.
  double bad_value = unseen;
  /// Without this, a pixel that is NaN or infinite is refused, unless its weight in the mask is 0.
  bool nan_is_unseen = false;
  /// This is subtracted from the first row.
  double monopole = 0;
  /// The IAU's convention gives U, the third row, the other sign.
  bool flips_u = false;
  /// Without T, the first row only holds zeros in its place, and nothing in it is hidden.
  bool has_temperature = true;

  static constexpr bool is_finite(double value) { return value - value == 0; }  // NOLINT(misc-redundant-expression)

  // These compare without branches, so that loops over pixels vectorise.

  /// Says whether `value` is one of the two marks, to within healpy's tolerance.
  constexpr bool is_marked(double value) const { return (is_near(value, unseen) | is_near(value, bad_value)) != 0; }

  /// Says whether a pixel counts as 0, and comes back from smoothing as `unseen`.
  constexpr bool hides(std::int64_t row, double value, double weight) const {
    bool const finite = is_finite(value);
    bool const marked = is_marked(value);
    return (has_temperature | (row > 0)) & ((weight == 0) | (finite & marked) | (!finite & nan_is_unseen));
  }

  constexpr void count(OddPixels& odd, double value) const {
    odd.marked += is_marked(value) ? 1 : 0;
    odd.not_finite += is_finite(value) ? 0 : 1;
  }

 private:
  static constexpr int is_near(double value, double mark) {
    double const tolerance = 1e-5 * (mark < 0 ? -mark : mark);
    return (value - mark <= tolerance) & (mark - value <= tolerance);
  }
};

/// Says whether a mask may have this value. One that was smoothed rings a little below 0.
constexpr bool is_mask_weight(double weight) { return weight > -0.1 && Preparation::is_finite(weight); }

/// Holds what all recipes of one runner share.
struct Setup {
  Band band{};
  /// Only recipes that read or write maps need a grid.
  std::optional<Grid> grid{};
  /// Lets the recipes take Q and U.
  bool polarised = false;
  /// AnalysisOptions describes the weights.
  std::vector<double> ring_weights{};
  std::vector<double> pixel_weights{};
  /// This is called before each pass of a transform. It may throw, to end a long recipe.
  std::function<void()> before_pass{};
  /// PlanOptions describes these.
  int spin = 2;
  int batch = 1;
};

/// Says how a_lm are found from maps.
enum class Method : std::uint8_t { iterate, least_squares, adjoint };

/// Lists the steps to take on a sky. Each is taken if its array is given. The arrays lie on the device, in either
/// precision, and end with the axis of a row. They may hold several skies, unless a Preparation treats one row apart.
struct Recipe {
  struct Input {
    Array maps;
    Preparation preparation{};
    /// A caller that has counted these saves the runner a pass over the maps, and the wait for its result.
    std::optional<OddPixels> odd_pixels{};
  };

  Fields fields = Fields::scalar;
  /// Each input is analysed into the a_lm of the same place. There are two of each for cross spectra.
  std::vector<Input> inputs{};
  /// Without `inputs` or `power`, the caller has filled these.
  std::vector<Array> alm{};

  /// One map of weights, in double, multiplies every row of the inputs.
  std::optional<Array> mask{};
  bool mask_is_nested = false;

  Method method = Method::iterate;
  int iterations = 3;
  /// Asks for a Fit of the iteration, which costs one more synthesis.
  bool reports_residual = false;
  LeastSquaresOptions least_squares{};
  /// Throws NotConverged instead of returning such a Fit. A tolerance of 0 asks for a number of steps, and never does.
  bool must_converge = true;

  /// The a_lm are drawn from these spectra, which must have passed `check_covariance`.
  std::optional<Array> power{};
  bool draws_low_degrees = false;
  /// Or they are any number of fields, drawn with what `mixing_of` has returned.
  std::optional<Array> mixing{};
  std::uint64_t seed = 0;
  std::uint64_t first_sky = 0;

  /// These b_l, which may be complex, multiply the first a_lm in place.
  std::optional<Array> filter{};
  /// Turns the first a_lm in place. The output then has no hidden pixels, and HEALPix's sign of U.
  std::optional<EulerAngles> rotation{};
  /// This gets the spectra of the first a_lm with the last.
  std::optional<Array> spectra{};

  /// This gets the maps of the first a_lm. Smoothed maps get back their input's order, sign of U and hidden pixels.
  std::optional<Array> output{};
  /// Makes the output with the adjoint of the iteration, instead of the synthesis.
  bool reverses_analysis = false;
  /// Orders an output that has no input.
  bool nested_output = false;
  /// Waits for the output, and throws std::invalid_argument unless it is finite.
  bool checks_output = false;
};

/// A runner carries out Recipes on one instance. It holds a Plan if its Setup has a grid. It allocates the rest of its
/// workspace when a recipe first needs it, and keeps that.
class RecipeRunner {
 public:
  virtual ~RecipeRunner() = default;

  /// Enqueues the recipe. With inputs it waits until it has looked at their pixels, and throws a kind of Refused if
  /// they cannot be analysed. Returns the fit of each sky of each input, where the method gives one.
  virtual std::vector<Fit> run(Recipe const& recipe) = 0;
};

/// Returns the device memory that a runner with a grid holds at most, after recipes of one kind on `rows` maps.
template <class Exec>
std::int64_t runner_bytes(Setup const& setup, Fields fields, std::int64_t rows);

/// Waits, if there is a grid.
template <class Exec>
std::shared_ptr<RecipeRunner> make_runner(Exec const& exec, Setup const& setup);

}  // namespace thresher::sht
