#pragma once

// A mask couples the degrees of a spectrum. A Decoupler undoes that for bandpowers, by the method of MASTER and with
// the conventions of NaMaster. This header needs no Kokkos. All calls wait.

#include <thresher/sht/recipe.hpp>
#include <thresher/sht/workspace.hpp>

namespace thresher::sht {

/// Says how a mask's edge is tapered. With d the angle to the nearest pixel that is not positive, and
/// x = sin(d / 2) / sin(radius / 2), the weights below x = 1 are multiplied by the taper.
struct Apodisation {
  /// C1 is x - sin(2 pi x) / 2 pi, and C2 is (1 - cos(pi x)) / 2.
  enum class Taper : std::uint8_t { c1, c2 };

  /// This is the radius, from 0 to 180.
  double degrees = 0;
  Taper taper = Taper::c1;
};

/// Says how a Decoupler is made.
struct DecouplerOptions {
  Apodisation apodisation{};
  /// This is called before each pass of a transform and each large product. It may throw, to end a long call.
  std::function<void()> before_pass{};
  /// More nodes in the quadrature than it needs change only the rounding, and so can check it.
  int spare_nodes = 0;
};

/// Says what is measured of maps.
struct MeasureOptions {
  /// Subtracts from T its mean under the mask.
  bool removes_monopole = false;
  /// Estimates the covariance, from the maps' own pseudo-spectra divided by the mean products of their masks.
  bool estimates_covariance = false;
};

/// Holds the spectra of one sky or of two, in the order of workspace.hpp.
struct Measurement {
  /// These are [spectrum, l], with the mask and the beams in them.
  std::vector<double> pseudo;
  /// These are [spectrum, bin].
  std::vector<double> bandpowers;
  /// This is [spectrum, bin, spectrum, bin], if it was asked for.
  std::vector<double> covariance;
};

/// A decoupler holds the masks, plans and buffers with which it measures any number of skies.
class Decoupler {
 public:
  virtual ~Decoupler() = default;

  virtual Workspace const& workspace() const = 0;
  /// Returns the masks after their apodisation, as [mask, pixel] on the device.
  virtual Array masks() const = 0;
  /// Returns the mean product of the two observations' masks, for one row of their skies.
  virtual double sky_fraction(int row) const = 0;

  /// Takes one sky or two, on the device. Throws a kind of Refused for pixels that are unseen or not finite where their
  /// mask is not 0.
  virtual Measurement measure(std::span<Recipe::Input const> skies, MeasureOptions const& options) = 0;

  /// Returns the bandpowers' covariance for Gaussian skies, as [spectrum, bin, spectrum, bin], for spectra that vary
  /// little over the mask's coupling. They are those of the maps, with beam and noise, as [spectrum, l]: of the `first`
  /// sky alone, or of both skies and between them.
  virtual std::vector<double> covariance(std::span<double const> first, std::span<double const> second,
                                         std::span<double const> between) = 0;
};

/// `masks` are HEALPix maps in RING order on the device, which it copies. It solves a `workspace` that has no blocks
/// yet, and throws std::invalid_argument if the bins are too narrow for the masks.
template <class Exec>
std::shared_ptr<Decoupler> make_decoupler(Exec const& exec, Workspace workspace, std::span<Array const> masks,
                                          DecouplerOptions const& options = {});

}  // namespace thresher::sht
