#pragma once

// Maps reach the device as their files hold them. An Intake makes them ready for a Recipe, without the host's help.

#include <thresher/sht/recipe.hpp>

#include <span>

namespace thresher::sht {

/// Says how the pixels of a sky count.
struct IntakeOptions {
  /// Recipe describes the mask.
  std::optional<Array> mask{};
  bool mask_is_nested = false;
  bool finds_monopoles = false;
};

/// An intake takes the maps of one grid, which lie on its instance's device. Its sums have the same bits on every
/// backend, and in whichever order the mask is.
class Intake {
 public:
  virtual ~Intake() = default;

  /// Enqueues what gives the maps this machine's byte order, in place, if their type is `swapped`.
  virtual void order_bytes(Array& maps) = 0;

  /// Takes one sky, or the two of a cross spectrum, and waits. It orders each input's bytes, counts its odd pixels, and
  /// may set its monopole to the weighted mean of the first row's pixels that are not hidden.
  ///
  /// Returns the mean product of the weights of the first and the last input, in T and in any Q. A hidden pixel has the
  /// weight 0. Returns nothing for a whole sky with neither a mask nor an odd pixel.
  virtual std::vector<double> take(std::span<Recipe::Input> inputs, IntakeOptions const& options) = 0;
};

template <class Exec>
std::shared_ptr<Intake> make_intake(Exec const& exec, Grid const& grid);

}  // namespace thresher::sht
