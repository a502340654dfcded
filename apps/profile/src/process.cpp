#include "process.hpp"

#include <thresher/io/error.hpp>

#include <ext/stdio_filebuf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <istream>
#include <system_error>

namespace thresher::profile {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

void add_inherited(std::vector<std::string>& settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view const setting = *entry;
    std::string_view const name = setting.substr(0, setting.find('=') + 1);
    if (std::ranges::none_of(settings, [&](auto const& s) { return s.starts_with(name); }))
      settings.emplace_back(setting);
  }
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int run_process(std::vector<std::string> arguments, std::vector<std::string> settings,
                std::function<void(std::string const&)> const& take) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotStart(io::errno_text());
  __gnu_cxx::stdio_filebuf<char> pipe(ends[0], std::ios::in);
  add_inherited(settings);

  pid_t child = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int const stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  int const error = posix_spawnp(&child, arguments.front().c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                 pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (error != 0) throw CannotStart(std::generic_category().message(error));

  try {
    std::istream output(&pipe);
    for (std::string line; std::getline(output, line);) take(line);
  } catch (...) {
    ::kill(child, SIGKILL);
    wait_for(child);
    throw;
  }
  return wait_for(child);
}

}  // namespace thresher::profile
