#pragma once

#include <cstddef>
#include <cstdlib>
#include <vector>

// A test program runs again as its own peer, in the role whose number is in this variable.

inline constexpr const char* role_variable = "HAWSER_TEST_ROLE";

using role_main = int (*)();

/// Filled before `main`, and so in the same order in every run of a program.
inline std::vector<role_main>& roles() {
  static std::vector<role_main> all;
  return all;
}

inline std::size_t add_role(role_main entry) noexcept {
  roles().push_back(entry);
  return roles().size() - 1;
}

/// Null if it is not set. Tests never change their environment.
inline const char* environment(const char* name) noexcept {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
}
