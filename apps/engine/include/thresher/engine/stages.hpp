#pragma once

// A stage takes batches of frames or of clusters that are on the device, and may give arrays there for the next stage.
// This header names the stages, each of which is a class of the library.

#include <thresher/calibration/gains.hpp>
#include <thresher/clusters/options.hpp>
#include <thresher/clusters/selection.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/fitting/options.hpp>
#include <thresher/frames/correction.hpp>
#include <thresher/photons/flat_field.hpp>

#include <variant>

namespace thresher::engine {

/// Asks for the photons' positions to be listed, or only to be counted in the image.
struct PhotonRecipe {
  Interpolation interpolation;
  bool lists = false;
};

/// Asks for the spectra to be kept beside the gains, or not.
struct SpectraRecipe {
  CalibrationOptions calibration;
  bool keeps_spectra = false;
};

/// Asks for energies, or for raw frames without their common mode.
struct CorrectionRecipe {
  Correction correction;
  bool stays_raw = false;
};

/// Asks for the pedestals of JUNGFRAU's stages.
struct PedestalRecipe {
  int rows = 0;
  int cols = 0;
};

/// Says what a stage does. Clusters are the columns "offsets", "x", "y" and "data", and frames the column "frames".
///
///   recipe            takes               gives                                its result
///   Selection         clusters            clusters                             the sum "selected"
///   EtaKind           data                x, y, corner, energy
///   FlatField         data                                                     counts; the sum "outside_flat"
///   PhotonRecipe      clusters            offsets, x, y, energy, if it lists   counts; "outside_flat", "outside_image"
///   SpectraRecipe     clusters or frames                                       gain, mask, fit/..., and any spectra
///   FitOptions        y, and any sigma    parameters, errors, chi2, converged
///   CorrectionRecipe  frames              frames
///   PedestalRecipe    frames                                                   pedestal, noise, samples
///   ComponentOptions  frames              offsets, x, y, size, energy, peak
using StageRecipe = std::variant<Selection, EtaKind, FlatField, PhotonRecipe, SpectraRecipe, FitOptions,
                                 CorrectionRecipe, PedestalRecipe, ComponentOptions>;

/// Returns memory on the device for an array that a stage gives.
using Room = std::function<Array(std::string const& name, NumberType type, Array::Shape const& shape)>;

/// Keeps one object of the library.
class Stage : public Interface {
 public:
  /// Enqueues the work on a batch. `padding` is that of raw frames.
  virtual Columns take(Where const& where, Columns const& batch, Padding padding, Room const& room) = 0;
  /// Waits, and returns what all batches so far add up to, on the host.
  virtual Result result(Where const& /*where*/) { return {}; }
};

/// Supplies stages with stored clusters.
struct ClusterFeed {
  /// Describes some whole frames.
  struct Piece {
    std::vector<std::int64_t> offsets;
    /// Fills the clusters in. Many threads call it at once.
    std::function<void(std::span<std::uint16_t> x, std::span<std::uint16_t> y, std::span<std::byte> data)> read;
    /// The last stage's columns are added to this.
    Result result;
  };

  NumberType type{};
  std::int64_t size = 0;
  /// Returns nothing at the end.
  std::function<std::optional<Piece>()> next{};
  std::vector<Stage*> stages{};
  /// Is told the clusters of each piece, on the stages' thread. It may throw to stop the work.
  std::function<void(std::int64_t count)> progress{};
  /// With 0, the spare cores read.
  int readers = 0;
  Timings* timings = nullptr;
};

}  // namespace thresher::engine
