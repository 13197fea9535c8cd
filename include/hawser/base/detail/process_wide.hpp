#pragma once

#include <hawser/config.hpp>

namespace hawser::detail {

/// The process's one `T`, which stands for a facility of the kernel or of a vendor that is itself process-wide.
///
/// It is made at first use and never destroyed, so that static objects may use it. Thread-safe. Give `T` and its
/// template arguments default visibility, or each shared library with hidden symbols gets one of its own.
template <class T>
[[nodiscard, gnu::visibility("default")]] T& process_wide() {
  static T& instance = *new T;
  return instance;
}

}  // namespace hawser::detail
