#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>

namespace compat {

using namespace hawser;                // NOLINT(google-build-using-namespace)
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using host = host_backend;
using ints = buffer<int, host, cached_t>;

inline std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

/// The code of what `work` throws.
template <class Work>
std::error_code code_of(Work work) {
  try {
    work();
  } catch (const hawser::error& failure) {
    return failure.code();
  }
  return {};
}

}  // namespace compat
