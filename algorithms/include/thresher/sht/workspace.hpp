#pragma once

// A Workspace holds all that undoing a mask needs beside the mask itself, on the host and without Kokkos. The spectra
// of a sky go diagonal by diagonal, as TT, EE, BB, TE, EB and TB. Those of two skies go on with ET, BE and BT, and the
// first letter's field is that of the first sky.

#include <thresher/sht/bins.hpp>
#include <thresher/sht/grid.hpp>

#include <array>
#include <string>

namespace thresher::sht {

/// Names the rows of the first and the second sky that make a spectrum.
struct RowPair {
  int first;
  int second;

  bool operator==(RowPair const&) const = default;
};

/// Lists the spectra of two skies. Those of one sky are the first `spectra_of(fields)`.
std::vector<RowPair> row_pairs(Fields fields);
/// Returns the names of the first `count` of them between blanks, as in "TT EE BB TE EB TB".
std::string spectrum_names(Fields fields, int count);

/// Says how one of the two skies of a spectrum was observed.
struct Observation {
  /// These are the numbers of the masks for T and for the polarisation.
  std::array<int, 2> masks{};
  /// These are b_l as [row of a sky, lmax + 1], or one row for all. The bandpowers are those of the sky before it.
  std::vector<double> beam{};

  int mask_of(Fields fields, int row) const { return masks[spin_of(fields, row) == Spin::two ? 1 : 0]; }
  bool operator==(Observation const&) const = default;
};

/// Fills in what was not given. `masks` are the numbers of those for the first sky, its polarisation, the second sky
/// and its polarisation, or -1. Polarisation takes the mask of its sky, and the second sky the masks and beam of the
/// first.
std::array<Observation, 2> observations_of(std::array<int, 4> masks, std::vector<double> const& beam,
                                           std::vector<double> const& second_beam);

/// Holds the settings of a decoupling, and once it has been solved, its matrices.
struct Workspace {
  /// Holds the matrices of spectra that a mask mixes: EE with BB, EB with BE, and each other one alone.
  struct Block {
    /// This is the inverse of the binned coupling matrix, as [spectrum, bin, spectrum, bin].
    std::vector<double> inverse;
    /// These are the bandpower windows, as [spectrum, bin, spectrum, l].
    std::vector<double> windows;
  };

  /// Throws std::invalid_argument unless all sizes fit each other, and so many `masks`.
  void check(std::int64_t masks) const;
  /// Lists the spectra of each block.
  std::vector<std::vector<int>> mixed_spectra() const;
  int degrees() const { return bins.lmax() + 1; }
  /// Counts the spectra of one sky, or of two. Throws for one sky if the two observations differ.
  int spectra(bool of_two_skies) const;

  /// Returns the bandpowers [spectrum, bin] of pseudo-spectra [spectrum, l], which are those of one sky or of two.
  std::vector<double> decouple(std::span<double const> pseudo) const;
  /// Fills `out`, [bin, spectrum, l], with what each true C_l adds to the mean bandpowers of one `spectrum`.
  void windows(int spectrum, bool of_two_skies, std::span<double> out) const;

  Fields fields = Fields::scalar;
  Bins bins{};
  std::array<Observation, 2> observations{};
  /// The masks' spectra go up to this degree, by default 3 nside - 1.
  int mask_lmax = -1;
  /// Maps and masks are analysed with so many iterations.
  int iterations = 3;
  /// Takes only the modes of E and of B that the other cannot leak into. That needs a mask with a smooth edge.
  std::array<bool, 2> purifies{};
  std::vector<Block> blocks{};
};

}  // namespace thresher::sht
