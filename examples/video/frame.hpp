#pragma once

#include <cstddef>
#include <cstdint>

using pixel = std::uint8_t;

struct frame_size {
  std::size_t width = 0;
  std::size_t height = 0;
  unsigned bits = 8;  ///< Of a sample. One with more than 8 takes two bytes, the low one first.

  [[nodiscard]] std::size_t pixels() const { return width * height; }
  [[nodiscard]] std::size_t sample_bytes() const { return bits > 8 ? 2 : 1; }
  [[nodiscard]] std::size_t bytes() const { return pixels() * sample_bytes(); }
};
