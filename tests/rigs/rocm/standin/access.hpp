#pragma once

#include <cstddef>

#include "common.hpp"

namespace standin {

/// A range that a kernel or a copy reads or writes.
struct access {
  [[nodiscard]] bool overlaps(const access& other) const {
    return address < other.address + other.size && other.address < address + size;
  }

  u64 address = 0;
  u64 size = 0;
  bool writes = false;
  bool of_host = false;  ///< Whether it is the CPU's memory, and a GPU may cache it.
  std::byte* data = nullptr;
};

}  // namespace standin
