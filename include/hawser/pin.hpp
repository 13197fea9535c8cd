#pragma once

// Holding pages in place for a device's DMA. The pinners for HSA, HIP and CUDA come with their backends.

#include <hawser/pin/amdp2p_pinner.hpp>
#include <hawser/pin/mlock_pinner.hpp>
#include <hawser/pin/pin_cache.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/pin/pinner.hpp>
