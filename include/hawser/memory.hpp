#pragma once

// Buffers, and the CPU's access to them.

#include <hawser/base/unique_fd.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/device_range.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/memory/loan.hpp>
#include <hawser/memory/logged.hpp>
#include <hawser/memory/on_release.hpp>
#include <hawser/memory/view.hpp>
