#pragma once

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <system_error>

#include <hawser/base/unique_fd.hpp>

#include "model.hpp"

namespace soak {

inline std::size_t count_entries(const std::filesystem::path& folder) {
  std::error_code gone;
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator{folder, gone}, {}));
}

/// What must all come back.
struct holdings {
  [[nodiscard]] static holdings now() {
    holdings found{.descriptors = count_entries("/proc/self/fd"), .threads = count_entries("/proc/self/task")};
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);)
      found.mappings += line.find("/memfd:") != std::string::npos ? 1U : 0U;
    return found;
  }

  friend bool operator==(const holdings&, const holdings&) = default;

  std::size_t descriptors = 0;
  std::size_t threads = 0;
  std::size_t mappings = 0;
};

/// The kernel's own limits on this process's descriptors, threads and address space.
class caps {
 public:
  /// Root has no limit on threads, so it becomes nobody. One arena that keeps no spare makes small allocations fail
  /// too.
  caps() {
    constexpr uid_t nobody = 65534;
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_TOP_PAD, 0);
    ::mallopt(M_TRIM_THRESHOLD, 0);
    // NOLINTEND(concurrency-mt-unsafe)
    if (::geteuid() == 0) expect(::setuid(nobody) == 0 && ::prctl(PR_SET_DUMPABLE, 1) == 0, "cannot give up root");
    for (const auto& each : std::filesystem::directory_iterator{"/proc"}) {
      struct stat owner{};
      if (::stat(each.path().c_str(), &owner) == 0 && owner.st_uid == ::getuid() && !each.is_symlink())
        threads_ += count_entries(each.path() / "task");
    }
  }

  /// Lifts them, and then makes one of them tight. It allocates nothing.
  void shift(std::mt19937_64& random) const {
    lift();
    switch (random() % 4) {
      case 0: return set(RLIMIT_NOFILE, 6 + (random() % 40));
      case 1: return set(RLIMIT_NPROC, threads_ + 4 + (random() % 16));
      case 2: return set(RLIMIT_AS, address_space() - (random() % 2 == 0 ? random() % (32 << 20) : 0));
      default: return;
    }
  }

  static void lift() {
    for (const auto each : {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_AS}) set(each, RLIM_INFINITY);
  }

 private:
  static void set(decltype(RLIMIT_AS) resource, rlim_t most) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(most, limit.rlim_max);
    expect(::setrlimit(resource, &limit) == 0, "cannot set a limit");
  }

  [[nodiscard]] rlim_t address_space() const {
    std::array<char, 128> text{};
    expect(::pread(statm_.get(), text.data(), text.size() - 1, 0) > 0, "cannot read the size of the address space");
    return std::strtoull(text.data(), nullptr, 10) * static_cast<rlim_t>(::getpagesize());
  }

  hawser::unique_fd statm_{::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
  std::size_t threads_ = 0;  ///< The user's, at the start.
};

}  // namespace soak
