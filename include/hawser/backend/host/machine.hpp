#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include <hawser/unique_fd.hpp>

namespace hawser::detail::host {

/// The CPUs that a thread may run on, up to Linux's limit of 8192.
class cpu_mask {
 public:
  /// The main thread's, which is what `taskset` sets and shows. A thread that pinned itself does not confine workers.
  [[nodiscard]] static cpu_mask of_process() noexcept {
    cpu_mask mask;
    ::sched_getaffinity(::getpid(), sizeof mask.sets_, mask.sets_.data());
    return mask;
  }

  /// At least 1, even where a sandbox hides the mask.
  [[nodiscard]] unsigned count() const noexcept {
    return static_cast<unsigned>(std::max(1, CPU_COUNT_S(sizeof sets_, sets_.data())));
  }

  /// Best effort: if it is refused, the thread keeps the mask that it has.
  void apply_to_this_thread() const noexcept { ::sched_setaffinity(0, sizeof sets_, sets_.data()); }

 private:
  std::array<cpu_set_t, 8> sets_{};
};

/// The rest of the first line in the first page of a file that starts with `key`; empty if there is none.
[[nodiscard]] inline std::string read_line(const char* path, std::string_view key = {}) {
  std::array<char, 4096> page{};
  const unique_fd file{::open(path, O_RDONLY | O_CLOEXEC)};
  const ssize_t size = file ? ::read(file.get(), page.data(), page.size()) : -1;
  const std::string_view text{page.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return {};
  const std::string_view rest = text.substr(found + key.size());
  return std::string{rest.substr(0, rest.find('\n'))};
}

/// The CPU's model or, where the kernel gives none, its architecture.
[[nodiscard]] inline std::string cpu_name() {
  if (std::string model = read_line("/proc/cpuinfo", "model name\t: "); !model.empty()) return model;
  utsname system{};
  ::uname(&system);
  return std::string{system.machine} + " CPU";
}

/// The kernel's boot id, which exactly those processes share that could share memory. The nil UUID without `/proc`.
[[nodiscard]] inline std::string machine_uuid() {
  const std::string id = read_line("/proc/sys/kernel/random/boot_id");
  return id.empty() ? "00000000-0000-0000-0000-000000000000" : id;
}

}  // namespace hawser::detail::host
