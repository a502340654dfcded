#pragma once

#include "exports/launches.hpp"

namespace thresher::profile {

/// Reads the details page and the raw page as text, and logs of "Kernel: name" and "metric: value unit" lines.
class TextReader {
 public:
  explicit TextReader(LaunchList& launches) : launches_(launches) {}

  /// An empty line must end the input.
  void take(std::string_view line);
  /// Call this where something else starts.
  void leave_kernel() { form_ = Form::none; }

 private:
  enum class Form : std::uint8_t { none, page, log, between_logs };

  bool take_heading(std::string_view line);
  bool take_advice(std::string_view line);
  void take_page_line(std::string_view line);
  void take_log_line(std::string_view line);

  LaunchList& launches_;
  Form form_ = Form::none;
  std::string advice_;
};

}  // namespace thresher::profile
