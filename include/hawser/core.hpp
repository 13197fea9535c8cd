#pragma once

// Devices, buffers, signals, queues and the default backend. It is the quickest header that runs a kernel.

#include <hawser/config.hpp>
#include <hawser/device.hpp>
#include <hawser/error.hpp>
#include <hawser/kernel.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/queue.hpp>
#include <hawser/sync.hpp>

#ifdef HAWSER_BACKEND
#include <hawser/default_backend.hpp>
#else
#include <hawser/backend/host/backend.hpp>  // without its AQL rings

namespace hawser {
/// The backend that `HAWSER_BACKEND` names, or else the host.
using default_backend = host_backend;
}  // namespace hawser
#endif
