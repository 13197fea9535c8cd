#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <hawser/core.hpp>

#include "frame.hpp"

// The edge filter, with the pixels of ffmpeg's `sobel`.

/// The size of a gradient, of which only 255 matters.
HAWSER_FN inline std::int16_t capped(int gradient) {
  const auto narrow = static_cast<std::int16_t>(gradient);
  return hawser::min<std::int16_t>(static_cast<std::int16_t>(narrow < 0 ? -narrow : narrow), 255);
}

/// Three vectors of length 128, or just under, that fan out over 45 degrees. As a kernel's data they cost one
/// multiplication each, where constants would become long runs of shifts.
struct fan {
  struct direction {
    std::uint16_t across;
    std::uint16_t up;
  };

  direction low{127, 15};
  direction middle{118, 49};
  direction high{102, 77};
};

/// min(255, trunc(sqrt(a * a + b * b))), for 255 >= a >= b >= 0. Unlike std::sqrt this vectorises, and in 16-bit lanes.
///
/// The vector's shadow on the nearest of three directions is at most 3 too short. Two trials find the rest.
HAWSER_FN inline pixel length(std::uint16_t a, std::uint16_t b, const fan& onto) {
  const auto narrow = [](auto value) { return static_cast<std::uint16_t>(value); };
  const auto shadow = [&](fan::direction on) {
    return narrow(narrow(a * std::uint32_t{on.across}) + narrow(b * std::uint32_t{on.up}));
  };
  const std::uint16_t longest = hawser::max(hawser::max(shadow(onto.low), shadow(onto.middle)), shadow(onto.high));
  const std::uint16_t square = narrow(narrow(a * a) + hawser::min(narrow(b * b), narrow(UINT16_MAX - (a * a))));
  auto result = hawser::min<std::uint16_t>(longest >> 7, 252);
  const auto try_more = [&](int step) {
    const std::uint16_t trial = narrow(result + step);
    result = narrow(trial * trial) <= square ? trial : result;
  };
  try_more(2), try_more(1);
  return static_cast<pixel>(result);
}

/// The strength of the edge at column `x` of `row`.
HAWSER_FN inline pixel sobel(const pixel* above, const pixel* row, const pixel* below, std::size_t left, std::size_t x,
                             std::size_t right, const fan& onto = {}) {
  const int falling = below[right] - above[left];
  const int rising = above[right] - below[left];
  const std::int16_t across = capped(falling + rising + (2 * (row[right] - row[left])));
  const std::int16_t down = capped(falling - rising + (2 * (below[x] - above[x])));
  return length(static_cast<std::uint16_t>(hawser::max(across, down)),
                static_cast<std::uint16_t>(hawser::min(across, down)), onto);
}

/// Every pixel that has eight neighbours. With no test for the border, the loop over x vectorises.
struct filter_interior {
  /// All that it calls is inline, so the host may build it for AVX2. Other backends do not ask.
  [[maybe_unused]] static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* in, pixel* out, std::size_t width) const {
    const pixel* above = in + (y * width);
    out[((y + 1) * width) + x + 1] = sobel(above, above + width, above + (2 * width), x, x + 1, x + 2, onto);
  }

  fan onto;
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
