#include "terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <numeric>

namespace thresher::cli {
namespace {

std::atomic<bool> interrupted = false;

void on_signal(int /*signal*/) { interrupted = true; }

/// A second signal then ends the program at once. One that the caller ignores, as under nohup, stays ignored.
void handle_signals(void (*handler)(int)) {
  for (int const signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

void print_timing_table(char const* title, std::span<Timings::Entry const> entries) {
  if (entries.empty()) return;
  fmt::print("{:<42} {:>11} {:>9}\n", title, "ms", "calls");
  for (auto const& entry : entries)
    fmt::print("  {:<40} {:>11.3f} {:>9}\n", entry.name, 1e3 * entry.seconds, entry.calls);
}

constexpr std::int64_t max_columns = 64;

/// `peak` is the largest of `columns`, and positive.
void print_bars(std::vector<double> const& columns, double peak) {
  constexpr int rows = 5;
  constexpr std::array<char const*, 9> blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  for (int row = rows - 1; row >= 0; --row) {
    std::string line;
    for (double const value : columns) {
      line += blocks[static_cast<std::size_t>(std::clamp(std::ceil(value * 8 * rows / peak) - 8 * row, 0.0, 8.0))];
    }
    line.resize(line.find_last_not_of(' ') + 1);
    fmt::print("  │{}\n", line);
  }
}

}  // namespace

std::string printable(std::string const& text) {
  std::string result;
  for (char const c : text) {
    auto const code = static_cast<unsigned char>(c);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return result;
}

void print_notices(std::span<std::string const> notices) {
  for (std::string const& notice : notices) fmt::print("note: {}\n", printable(notice));
}

void print_histogram(jagged::Bins const& x, jagged::HistogramValues const& values) {
  std::int64_t const bins = x.size();
  std::int64_t const merged = (bins + max_columns - 1) / max_columns;
  std::vector<std::int64_t> columns((bins + merged - 1) / merged);
  for (std::int64_t bin = 0; bin < std::ssize(values.bins); ++bin)
    columns[bin / (std::ssize(values.bins) / bins) / merged] += values.bins[bin].entries;
  auto const peak = std::ranges::max_element(columns);
  if (*peak == 0) return;

  print_bars({columns.begin(), columns.end()}, static_cast<double>(*peak));
  std::int64_t const first = (peak - columns.begin()) * merged;
  std::string const low = fmt::format("{:g}", x.edges().front());
  fmt::print("   {}{:>{}g}   peak: {} in [{:g}, {:g})\n", low, x.edges().back(),
             std::max<std::int64_t>(std::ssize(columns) - std::ssize(low), 8), *peak, x.edges()[first],
             x.edges()[std::min(first + merged, bins)]);
}

void print_curve(std::span<double const> values, char const* name, char const* axis) {
  std::int64_t const merged = (std::ssize(values) + max_columns - 1) / max_columns;
  std::vector<double> columns;
  for (std::int64_t first = 0; first < std::ssize(values); first += merged) {
    auto const part = values.subspan(first, std::min(merged, std::ssize(values) - first));
    columns.push_back(std::reduce(part.begin(), part.end()) / static_cast<double>(part.size()));
  }
  auto const is_drawable = [](double value) { return std::abs(value) < 1e300; };
  if (columns.empty() || !std::ranges::all_of(columns, is_drawable) || std::ranges::max(columns) <= 0) return;
  auto const peak = std::ranges::max_element(columns);
  print_bars(columns, *peak);
  fmt::print("   0{:>{}}   {}: peak {:.4g} near {} = {}\n", values.size() - 1,
             std::max<std::int64_t>(std::ssize(columns) - 1, 8), name, *peak, axis,
             (peak - columns.begin()) * merged + merged / 2);
}

void print_ending(std::span<Timings::Entry const> timings, jobs::Output const& output) {
  std::vector<Timings::Entry> entries(timings.begin(), timings.end());
  auto const kernels = std::ranges::stable_partition(
      entries, [](auto const& entry) { return entry.name.find("::") == std::string::npos; });
  std::ranges::stable_sort(kernels, std::greater{}, &Timings::Entry::seconds);
  print_timing_table("stages (they overlap; threads add up)", {entries.begin(), kernels.begin()});
  print_timing_table("kernels", {kernels.begin(), kernels.end()});
  if (!output.path.empty()) fmt::print("wrote {}\n", printable(output.path));
}

Progress::Progress() : on_terminal_(::isatty(STDERR_FILENO) != 0) { handle_signals(on_signal); }

Progress::~Progress() {
  handle_signals(SIG_DFL);
  if (drawn_) std::fputs("\r\033[K", stderr);
}

jobs::Callbacks Progress::callbacks() {
  return {[this](std::int64_t done, std::int64_t total) { draw(done, total); }, [] { return interrupted.load(); }};
}

void Progress::draw(std::int64_t done, std::int64_t total) {
  if (!on_terminal_ || watch_.seconds() < next_draw_) return;
  if (total == 0) {
    fmt::print(stderr, "\r{} so far", done);  // A stream does not say how much will come.
  } else {
    constexpr std::size_t width = 40;
    double const fraction = static_cast<double>(done) / static_cast<double>(total);
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%", std::string(static_cast<std::size_t>(fraction * width), '='), width,
               100 * fraction);
  }
  drawn_ = true;
  next_draw_ = watch_.seconds() + 0.1;
}

}  // namespace thresher::cli
