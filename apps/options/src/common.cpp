#include <thresher/engine/runtime.hpp>
#include <thresher/options/common.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace thresher::options {
namespace {

/// Returns NaN unless all of `text` is a number.
double number_in(std::string const& text) {
  double value = 0;
  auto const parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} && parsed.ptr == text.data() + text.size() ? value : NAN;
}

}  // namespace

CLI::Option& add_output_options(CLI::App& command, jobs::Output& output) {
  auto const set_path = [&](std::string const& path) { output.path = path; };
  CLI::Option* const file = command.add_option_function<std::string>("-o,--output", set_path, "The file to write");
  command.add_flag("--overwrite", output.overwrite, "Replace the output if it exists");
  return *file->required()->type_name("FILE");
}

void add_seed_option(CLI::App& command, std::uint64_t& seed) {
  command.add_option("--seed", seed, "The same seed gives the same numbers")
      ->transform(count_between(0, (std::int64_t{1} << 53) - 1))
      ->capture_default_str();
}

void add_execution_options(CLI::App& command, jobs::Execution& execution) {
  // CLI11 calls this for every command, even before showing help, but only one that runs may start the GPU's driver.
  auto const choose = [&](std::string const& name) {
    CLI::Option const* const help = command.get_help_ptr();
    if (!command.parsed() || (help != nullptr && help->count() > 0)) return;
    execution.backend = name == "cuda" ? jobs::Backend::cuda : jobs::Backend::openmp;
    if (name == "auto") execution.backend = engine::default_backend();
  };
  command
      .add_option_function<std::string>("--backend", choose, "Where the kernels run; auto is CUDA where that can run")
      ->transform(CLI::IsMember({"auto", "cuda", "openmp"}, CLI::ignore_case))
      ->default_str("auto")
      ->force_callback();
  command.add_flag("--verify", execution.verify, "Run again on OpenMP, and fail if the results differ");
  command.add_flag("--timings", execution.timings, "Print the time of each stage and kernel");
}

void add_real(CLI::App& command, std::string const& name, double& value, double low, double high,
              std::string const& help) {
  command.add_option(name, value, help)->check(between(low, high))->capture_default_str();
}

CLI::Validator between(double low, double high) {
  auto const check = [=](std::string const& text) -> std::string {
    double const value = number_in(text);
    return value >= low && value <= high ? "" : fmt::format("'{}' is not a number from {} to {}", text, low, high);
  };
  return {check, ""};
}

CLI::Validator count_between(std::int64_t low, std::int64_t high) {
  auto const check = [=](std::string& text) -> std::string {
    double const value = number_in(text);
    if (!(value >= static_cast<double>(low) && value <= static_cast<double>(high)) || value != std::trunc(value)) {
      return fmt::format("'{}' is not a whole number from {} to {}", text, low, high);
    }
    text = std::to_string(static_cast<std::int64_t>(value));
    return "";
  };
  return {check, ""};
}

}  // namespace thresher::options
