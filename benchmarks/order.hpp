#pragma once

#include <cstddef>

// The jobs of order. A producer stores a step's number in one slice of a ring, and a consumer adds that slice to a sum.

inline constexpr std::size_t ring_slices = 8;
inline constexpr std::size_t order_steps = 2000;

/// What the sum gains in one round of steps.
inline constexpr std::size_t order_total = order_steps * (order_steps - 1) / 2;
