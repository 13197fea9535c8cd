#pragma once

#include <cstddef>
#include <memory>

#include "numbers.hpp"

namespace gfx90a {

/// Where the host finds some of the GPU's memory.
struct mapped {
  std::byte* data = nullptr;
  std::shared_ptr<const void> owner;  ///< Keeps the bytes, even if the program frees them meanwhile.
  bool of_host = false;
};

/// All that a kernel needs from outside its waves. Each function may throw to end the kernel.
class platform {
 public:
  /// Throws unless the GPU has all of the range.
  [[nodiscard]] virtual mapped map(u64 address, u64 size) = 0;

  /// Is called after every few thousand instructions.
  virtual void poll() = 0;

  /// Is called before each atomic or coherent access to global memory.
  virtual void synchronize(u64 address, bool writes) = 0;

  virtual void interrupt(u32 event) = 0;
  [[nodiscard]] virtual u64 clock() = 0;

 protected:
  ~platform() = default;
};

}  // namespace gfx90a
