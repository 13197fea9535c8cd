#pragma once

// Pools, which hand out blocks of a few large allocations.

#include <hawser/pool/options.hpp>
#include <hawser/pool/pool.hpp>
