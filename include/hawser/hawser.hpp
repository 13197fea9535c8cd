#pragma once

// Everything but the AQL layer, the pinners, the monitor, `interop/`, and the backends other than the default one.

#include <hawser/allocate.hpp>
#include <hawser/argument.hpp>
#include <hawser/buffer.hpp>
#include <hawser/command.hpp>
#include <hawser/config.hpp>
#include <hawser/default_backend.hpp>
#include <hawser/device.hpp>
#include <hawser/device_info.hpp>
#include <hawser/dma_buf.hpp>
#include <hawser/error.hpp>
#include <hawser/grid.hpp>
#include <hawser/guard.hpp>
#include <hawser/ipc.hpp>
#include <hawser/kind.hpp>
#include <hawser/logged.hpp>
#include <hawser/logging_interceptor.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/point.hpp>
#include <hawser/pollable.hpp>
#include <hawser/pool.hpp>
#include <hawser/proxy_queue.hpp>
#include <hawser/queue.hpp>
#include <hawser/range.hpp>
#include <hawser/shareable.hpp>
#include <hawser/signal.hpp>
#include <hawser/stopwatch.hpp>
#include <hawser/unique_fd.hpp>
#include <hawser/wait.hpp>
#include <hawser/with_backend.hpp>
