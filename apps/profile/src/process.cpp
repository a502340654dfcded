#include "process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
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

}  // namespace

Process::Process(std::vector<std::string> arguments, std::vector<std::string> settings) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  pipe_ = std::make_unique<__gnu_cxx::stdio_filebuf<char>>(ends[0], std::ios::in);
  output_.rdbuf(pipe_.get());
  add_inherited(settings);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int const stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  int const error = posix_spawnp(&id_, arguments.front().c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                 pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  wait();
}

int Process::wait() {
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace thresher::profile
