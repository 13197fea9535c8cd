#pragma once

// All that a backend with buffers is written against.

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/properties.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/memory/row_layout.hpp>
