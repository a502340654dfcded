#include "exports/csv_reader.hpp"
#include "exports/read.hpp"
#include "exports/text_reader.hpp"

#include <thresher/io/error.hpp>

#include <fmt/format.h>

namespace thresher::profile {
namespace {

constexpr std::size_t max_line_bytes = 16 << 20;

/// Takes any of the three line ends. Returns false at the end of the input.
bool read_line(std::streambuf& input, std::string& line) {
  line.clear();
  for (int c = input.sbumpc(); c != EOF; c = input.sbumpc()) {
    if (c == '\r' && input.sgetc() == '\n') continue;
    if (c == '\r' || c == '\n') return true;
    if (c == 0) throw std::invalid_argument("this is not UTF-8 text; a report's own name must end in .ncu-rep");
    if (line.size() == max_line_bytes) throw std::invalid_argument("the line is longer than 16 MiB");
    line += static_cast<char>(c);
  }
  return !line.empty();
}

}  // namespace

std::vector<Kernel> read_export(std::istream& input, std::string const& where, char decimal_mark) {
  LaunchList launches;
  CsvReader csv(launches);
  TextReader text(launches);
  std::int64_t number = 1;  // of the line, or 0 after the last
  try {
    for (std::string line; read_line(*input.rdbuf(), line); ++number) {
      if (line.starts_with("\uFEFF")) line.erase(0, 3);
      csv.take(line) ? text.leave_kernel() : text.take(line);
    }
    text.take("");
    number = 0;
    return std::move(launches).finish(decimal_mark);
  } catch (std::invalid_argument const& fault) {
    throw io::Error(number == 0 ? where : fmt::format("{}:{}", where, number), fault.what());
  }
}

}  // namespace thresher::profile
