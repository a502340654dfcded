// `thresher profile` collects, reports and compares profiles of kernels.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/output_file.hpp>
#include <thresher/profile/diff.hpp>
#include <thresher/profile/ncu.hpp>
#include <thresher/profile/report.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <fstream>
#include <memory>

namespace thresher::cli {
namespace {

namespace fs = std::filesystem;
using profile::Kernel;

/// Holds the options of all its subcommands.
struct ProfileOptions : profile::NcuOptions {
  std::string input;
  std::string second_input;
  std::string html;
  std::string keep;
  bool json = false;
  bool overwrite = false;
  profile::DiffOptions diff;
};
using Options = std::shared_ptr<ProfileOptions>;

/// Returns null if no output was asked for. It is made before the work, so that a path that cannot be written is
/// refused first.
std::unique_ptr<io::OutputFile> open_output(std::string const& path, io::OutputFormat format,
                                            ProfileOptions const& options) {
  if (path.empty()) return nullptr;
  std::vector<fs::path> inputs;
  if (!options.input.empty()) inputs.emplace_back(options.input);
  return std::make_unique<io::OutputFile>(path, format, options.overwrite, inputs);
}

template <class Contents>
void write_whole(io::OutputFile& output, Contents const& contents) {
  std::ofstream file(output.temporary(), std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw io::Error(output.path(), "cannot write: " + io::errno_text());
  output.commit();
}

void report(std::vector<Kernel> const& kernels, std::string const& title, io::OutputFile* html, bool json) {
  if (html != nullptr) write_whole(*html, profile::html_report(kernels, title));
  if (json) return fmt::print("{}\n", profile::json_report(kernels));
  if (html != nullptr) return fmt::print("wrote {}\n", printable(html->path()));
  for (std::string const& line : profile::text_report(kernels)) fmt::print("{}\n", printable(line));
}

void run_and_report(ProfileOptions const& options) {
  Progress progress;                 // An interrupt reaches ncu too; this process outlives it, and cleans up.
  std::signal(SIGPIPE, [](int) {});  // A closed pipe then fails the write, and that cleans up too.
  auto const html = open_output(options.html, io::OutputFormat::html, options);
  auto const keep = open_output(options.keep, io::OutputFormat::ncu_report, options);
  auto const echo = [&](std::string const& line) {
    progress.callbacks().report(0, 0);
    fmt::print(options.json ? stderr : stdout, "{}\n", line);
  };
  auto const [collected, failure] = profile::collect(options, echo);
  progress.callbacks().report(0, 0);
  bool const kept = keep && fs::exists(*collected);
  if (kept) write_whole(*keep, std::ifstream(*collected, std::ios::binary).rdbuf());
  if (failure) {
    throw std::runtime_error(*failure + (kept ? "; what was collected is in " + options.keep : ""));
  }
  report(profile::read_profile(*collected, options), fmt::format("{}", fmt::join(options.command, " ")), html.get(),
         options.json);
}

std::vector<Kernel> read_timed(std::string const& path, profile::NcuOptions const& options) {
  auto kernels = profile::read_profile(path, options);
  auto const untimed = std::ranges::find(kernels, false, &Kernel::every_launch_timed);
  if (untimed == kernels.end()) return kernels;
  throw io::Error(path, fmt::format("{} has no time to compare; collect gpu__time_duration.sum", untimed->name));
}

void diff(ProfileOptions const& options) {
  auto const before = read_timed(options.input, options);
  auto const changes = profile::compare(before, read_timed(options.second_input, options), options.diff);
  if (profile::share_in_common(changes) < 0.1) {
    throw std::runtime_error(fmt::format("{} and {} have next to no kernels in common; if one lacks its labels, {}",
                                         options.input, options.second_input, profile::how_to_get_labels));
  }
  constexpr char const* row = "{:>10} {:>10} {:>8}  {:<7}  {}\n";
  fmt::print(row, "before", "after", "change", "", "kernel");
  for (auto const& [name, old_time, new_time, verdict] : changes) {
    bool const both = old_time && new_time && *old_time > 0;
    fmt::print(row, profile::format_value(old_time, profile::Kind::time),
               profile::format_value(new_time, profile::Kind::time),
               both ? fmt::format("{:+.1f}%", 100 * (new_time.value() / old_time.value() - 1)) : "-", name_of(verdict),
               printable(name));
  }
  std::fflush(stdout);
  if (auto const slower = std::ranges::count(changes, profile::Change::Verdict::slower, &profile::Change::verdict)) {
    throw std::runtime_error(fmt::format("{} of {} kernels got more than {:g}% slower", slower, changes.size(),
                                         options.diff.threshold_percent));
  }
}

CLI::App& add_command(CLI::App& parent, char const* name, char const* help, Options const& options) {
  CLI::App& command = *parent.add_subcommand(name, help);
  command.add_option("--ncu", options->ncu, "Nsight Compute's program")->capture_default_str();
  return command;
}

void add_decimal_option(CLI::App& command, Options const& options) {
  auto const choose = [options](std::string const& name) { options->decimal_mark = name == "point" ? '.' : ','; };
  command.add_option_function<std::string>("--decimal", choose, "The decimal mark, where the numbers do not show it")
      ->check(CLI::IsMember({"point", "comma"}));
}

void add_report_options(CLI::App& command, Options const& options) {
  command.add_flag("--json", options->json, "Print JSON instead of a table");
  command.add_option("--html", options->html, "Write a page with a roofline plot instead")->type_name("FILE");
  command.add_flag("--overwrite", options->overwrite, "Replace an output that exists");
}

}  // namespace

void add_profile(Program& program) {
  auto const options = std::make_shared<ProfileOptions>();
  CLI::App& parent = *program.app.add_subcommand("profile", "Say why CUDA kernels are slow");
  parent.require_subcommand(1);

  CLI::App& run = add_command(parent, "run", "Profile a Kokkos program with ncu, and report", options);
  run.add_option("command", options->command, "The program and its arguments, after --")->required();
  run.add_option("-o,--output", options->keep, "Keep ncu's report as FILE.ncu-rep")->type_name("FILE");
  run.add_option("--ncu-option", options->ncu_options, "An argument for ncu: --ncu-option=--launch-count=50")
      ->allow_extra_args(false);
  add_report_options(run, options);
  program.on(run, [options] { run_and_report(*options); });

  CLI::App& show = add_command(parent, "report", "Rank the kernels of a profile, with findings", options);
  show.add_option("file", options->input, "An export of ncu, a log, or an .ncu-rep file")->required();
  add_report_options(show, options);
  add_decimal_option(show, options);
  program.on(show, [options] {
    auto const html = open_output(options->html, io::OutputFormat::html, *options);
    report(profile::read_profile(options->input, *options), fs::path(options->input).filename(), html.get(),
           options->json);
  });

  CLI::App& compare = add_command(parent, "diff", "Compare two profiles; exit 1 if a kernel got slower", options);
  compare.add_option("before", options->input, "The earlier profile")->required();
  compare.add_option("after", options->second_input, "The later profile")->required();
  add_real(compare, "--threshold", options->diff.threshold_percent, 0, 1e6, "Percent by which a kernel may get slower");
  add_real(compare, "--noise-us", options->diff.noise_microseconds, 0, 1e9, "Microseconds a launch that never count");
  add_decimal_option(compare, options);
  program.on(compare, [options] { diff(*options); });
}

}  // namespace thresher::cli
