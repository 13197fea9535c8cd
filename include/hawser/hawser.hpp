#pragma once

// Everything but the AQL layer, the pinners, the monitor, `interop/`, and the backends other than the default one.

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/config.hpp>
#include <hawser/default_backend.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/device/with_backend.hpp>
#include <hawser/ipc.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/memory/logged.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/pool/pool.hpp>
#include <hawser/proxy/logging_interceptor.hpp>
#include <hawser/proxy/proxy_queue.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/queue.hpp>
#include <hawser/queue/range.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/pollable.hpp>
#include <hawser/sync/signal.hpp>
#include <hawser/sync/stopwatch.hpp>
#include <hawser/sync/wait.hpp>
