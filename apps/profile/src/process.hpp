#pragma once

#include <ext/stdio_filebuf.h>
#include <sys/types.h>

#include <istream>
#include <memory>
#include <string>
#include <vector>

namespace thresher::profile {

/// Starts a child process without a shell, and reads its standard output and error through one pipe.
class Process {
 public:
  /// `settings` are NAME=VALUE, on top of this process's environment. Throws std::system_error if it cannot start.
  Process(std::vector<std::string> arguments, std::vector<std::string> settings);
  Process(Process const&) = delete;
  Process& operator=(Process const&) = delete;
  /// Ends the child if nobody has waited for it.
  ~Process();

  std::istream& output() { return output_; }

  /// Returns its exit status, or 128 plus the signal that ended it.
  int wait();

 private:
  pid_t id_ = 0;
  std::unique_ptr<__gnu_cxx::stdio_filebuf<char>> pipe_;
  std::istream output_{nullptr};
};

}  // namespace thresher::profile
