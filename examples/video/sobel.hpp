#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <hawser/core.hpp>

#include "frame.hpp"

// The edge filter, with the pixels of ffmpeg's `sobel`.

/// min(255, trunc(sqrt(square))), a bit at a time. Unlike std::sqrt this vectorises, and in 16-bit lanes.
HAWSER_FN inline pixel root(std::uint16_t square) {
  std::uint16_t result = 0;
  const auto try_bit = [&](unsigned bit) {
    const auto trial = static_cast<std::uint16_t>(result | bit);
    result = static_cast<std::uint16_t>(trial * trial) <= square ? trial : result;
  };
  try_bit(128), try_bit(64), try_bit(32), try_bit(16), try_bit(8), try_bit(4), try_bit(2), try_bit(1);
  return static_cast<pixel>(result);
}

/// The gradient squared, of which only 255 matters.
HAWSER_FN inline std::uint16_t capped_square(int gradient) {
  const auto narrow = static_cast<std::int16_t>(gradient);
  const auto size = static_cast<std::int16_t>(narrow < 0 ? -narrow : narrow);
  const auto capped = static_cast<std::uint16_t>(size < 255 ? size : 255);
  return static_cast<std::uint16_t>(capped * capped);
}

/// The strength of the edge at column `x` of `row`.
HAWSER_FN inline pixel sobel(const pixel* above, const pixel* row, const pixel* below, std::size_t left, std::size_t x,
                             std::size_t right) {
  const std::uint16_t across =
      capped_square(above[right] - above[left] + (2 * (row[right] - row[left])) + below[right] - below[left]);
  const std::uint16_t down =
      capped_square(below[left] - above[left] + (2 * (below[x] - above[x])) + below[right] - above[right]);
  const auto room = static_cast<std::uint16_t>(UINT16_MAX - across);
  return root(static_cast<std::uint16_t>(across + (down < room ? down : room)));
}

/// Every pixel that has eight neighbours. With no test for the border, the loop over x vectorises.
struct filter_interior {
  /// All that it calls is inline, so the host may build it for AVX2. Other backends do not ask.
  [[maybe_unused]] static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* in, pixel* out, std::size_t width) const {
    const pixel* above = in + (y * width);
    out[((y + 1) * width) + x + 1] = sobel(above, above + width, above + (2 * width), x, x + 1, x + 2);
  }
};

// As in ffmpeg, coordinate -1 reads as 1 and coordinate n as n - 1.
HAWSER_FN inline std::size_t after(std::size_t i, std::size_t n) { return i + 1 < n ? i + 1 : i; }
HAWSER_FN inline std::size_t before(std::size_t i, std::size_t n) { return i != 0 ? i - 1 : after(0, n); }

/// The top row, the bottom row, and then the two ends of each row between them.
struct filter_border {
  static std::size_t count(std::size_t width, std::size_t height) {
    return width <= 2 || height <= 2 ? width * height : 2 * (width + height - 2);
  }

  HAWSER_FN void operator()(std::size_t i, const pixel* in, pixel* out, std::size_t width, std::size_t height) const {
    std::size_t x = i % width;
    std::size_t y = i / width;
    if (width > 2 && height > 2 && y == 1) {
      y = height - 1;
    } else if (width > 2 && height > 2 && y > 1) {
      x = (i % 2) * (width - 1);
      y = (i / 2) - width + 1;
    }
    out[(y * width) + x] = sobel(in + (before(y, height) * width), in + (y * width), in + (after(y, height) * width),
                                 before(x, width), x, after(x, width));
  }
};

/// Every pixel of a frame with 9 to 16 bits. It works in floats, as ffmpeg does, and so rounds as that does.
struct filter_deep {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* in, pixel* out, frame_size size) const {
    const auto at = [&](std::size_t column, std::size_t row) {
      const pixel* const sample = in + (2 * ((row * size.width) + column));
      return sample[0] | (sample[1] << 8);
    };
    const std::size_t left = before(x, size.width);
    const std::size_t right = after(x, size.width);
    const std::size_t above = before(y, size.height);
    const std::size_t below = after(y, size.height);
    const auto column = [&](std::size_t i) { return at(i, above) + (2 * at(i, y)) + at(i, below); };
    const auto row = [&](std::size_t i) { return at(left, i) + (2 * at(x, i)) + at(right, i); };
    const auto across = static_cast<float>(column(right) - column(left));
    const auto down = static_cast<float>(row(below) - row(above));
    const auto strength = static_cast<unsigned>(std::sqrt((across * across) + (down * down)));
    const unsigned most = (1U << size.bits) - 1;
    const unsigned capped = strength < most ? strength : most;
    out[2 * ((y * size.width) + x)] = static_cast<pixel>(capped);
    out[(2 * ((y * size.width) + x)) + 1] = static_cast<pixel>(capped >> 8);
  }
};

template <class Picture, class Edges>
void launch_filter(hawser::any_queue auto& q, frame_size size, const Picture& picture, const Edges& edges) {
  const auto [width, height, bits] = size;
  if (bits > 8) {
    q.launch(hawser::range{width, height}, filter_deep{}, in(picture), out(edges), size);
    return;
  }
  if (width > 2 && height > 2) {
    q.launch(hawser::range{width - 2, height - 2}, filter_interior{}, in(picture), out(edges), width);
  }
  q.launch(hawser::range{filter_border::count(width, height)}, filter_border{}, in(picture), out(edges), width, height);
}
