#pragma once

// What kernels call, on every backend.

#include <hawser/kernel/atomic_ref.hpp>
#include <hawser/kernel/compare.hpp>
#include <hawser/kernel/tile.hpp>
