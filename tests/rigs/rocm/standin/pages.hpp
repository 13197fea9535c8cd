#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "common.hpp"

namespace standin {

/// The memory of a buffer that the driver allocated: a memfd, whose name says which GPU and flags it was made with.
///
/// The stand-in has a mapping of its own, so it reaches VRAM that the program cannot. A descriptor for the memfd serves
/// as a dma-buf. Each factory returns null on failure.
class pages {
 public:
  /// How another process finds it: a pid, a descriptor there, the inode, and flags that belong to the runtime.
  using token = std::array<u32, 4>;

  [[nodiscard]] static std::shared_ptr<pages> make(u64 size, u32 gpu_id, u32 flags);
  [[nodiscard]] static std::shared_ptr<pages> from_dma_buf(int file);
  [[nodiscard]] static std::shared_ptr<pages> from_token(const token& source);

  pages() = default;
  pages(const pages&) = delete;
  pages& operator=(const pages&) = delete;
  ~pages();

  [[nodiscard]] token make_token(u32 runtime_flags) const;

  /// The caller owns it; -1 on failure.
  [[nodiscard]] int make_dma_buf() const;

  int fd = -1;
  std::byte* data = nullptr;
  u64 size = 0;
  u32 gpu_id = 0;
  u32 flags = 0;

 private:
  [[nodiscard]] static std::shared_ptr<pages> adopt(int file);
};

}  // namespace standin
