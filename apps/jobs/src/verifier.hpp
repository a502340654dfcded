#pragma once

// The driver uses this class for --verify, whatever the job's product is.

#include "edit_distance.hpp"

#include <thresher/io/input_file.hpp>
#include <thresher/io/spool.hpp>
#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

[[noreturn]] void fail_verification(std::string const& why);

/// Compares the Results of two runs of a job, whatever their batches, within the job's tolerances. Of a column that
/// must be equal it keeps a checksum. The others wait in a spool beside the output, so memory does not grow with them.
class Verifier {
 public:
  /// Keeps a reference to `job`. Without an `output`, the spool lies in the folder for temporary files.
  Verifier(Job const& job, std::filesystem::path const& output);

  /// Takes the first run's columns, which must all come before any of the second's.
  void expect(Columns const& columns);
  void compare(Columns const& columns);
  /// Throws if anything differs by more than its tolerance.
  Difference finish(Totals const& first, Totals const& second) const;

 private:
  /// The length and checksum of a column in one run.
  struct Digest {
    std::int64_t values = 0;
    std::uint32_t checksum = 0;

    bool operator==(Digest const&) const = default;
  };

  /// What is known of one column.
  struct Compared {
    Tolerance tolerance;
    EditDistance changes{tolerance.changed};
    Digest first{};
    Digest second{};
    /// For each piece of the first run, this has the index after its last value, and its place in the spool.
    std::map<std::int64_t, std::int64_t> pieces{};
    /// These are wide enough for the square of any double.
    long double squared_norm = 0;
    long double squared_difference = 0;

    bool is_exact() const { return tolerance.bound == 0 && tolerance.changed == 0; }
  };

  Compared& column(std::string const& name);
  template <class T>
  std::vector<T> read_first(Compared const& own, Range range);
  template <class T>
  void compare_values(Compared& own, std::span<T const> values);

  Job const& job_;
  io::Spool spool_;
  std::optional<io::InputFile> spooled_;
  std::map<std::string, Compared> columns_;
  double largest_difference_ = 0;
};

}  // namespace thresher::jobs
