#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <cstddef>
#include <exception>
#include <filesystem>
#include <fstream>
#include <string>

#include <doctest/doctest.h>

#include <hawser/sync/pollable.hpp>

#include "support/checks.hpp"
#include "support/threads.hpp"

/// What sharing could leak.
struct holdings {
  [[nodiscard]] static holdings now() {
    holdings found{.descriptors = count_entries("/proc/self/fd")};
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
      for (const char* const name :
           {"/memfd:", "/SYSV", "/dmabuf:", "/dev/dp", "/dev/mem", "/dev/amdp2p", "/dev/udmabuf"}) {
        found.mappings += line.find(name) != std::string::npos ? 1 : 0;
      }
    }
    return found;
  }

  friend bool operator==(const holdings&, const holdings&) = default;

  friend doctest::String toString(const holdings& self) {  // NOLINT(*-naming)
    return (std::to_string(self.descriptors) + " descriptors, " + std::to_string(self.mappings) + " mappings").c_str();
  }

  std::ptrdiff_t descriptors = 0;
  std::ptrdiff_t mappings = 0;
};

/// How many descriptors a program that this one started would get.
inline int count_inheritable() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    count += ::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0 ? 1 : 0;
  }
  return count;
}

inline bool readable(int fd, int timeout_ms = 0) {
  pollfd request{.fd = fd, .events = POLLIN, .revents = 0};
  return ::poll(&request, 1, timeout_ms) == 1 && (request.revents & POLLIN) != 0;
}

inline bool readable(const hawser::pollable& event, int timeout_ms = 0) { return readable(event.native(), timeout_ms); }

/// Lowers a limit of this process while `work` runs.
template <class Work>
outcome limited(decltype(RLIMIT_AS) resource, rlim_t most, Work work) {
  rlimit usual{};
  ::getrlimit(resource, &usual);
  const rlimit lowered{.rlim_cur = most, .rlim_max = usual.rlim_max};
  ::setrlimit(resource, &lowered);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  ::setrlimit(resource, &usual);
  return failure_of(failure);
}
