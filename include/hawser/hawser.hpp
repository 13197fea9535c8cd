#pragma once

// Everything but the AQL layer, the pinners, the monitor, `interop/`, and the backends other than the default one.

#include <hawser/core.hpp>
#include <hawser/default_backend.hpp>
#include <hawser/graph.hpp>
#include <hawser/ipc.hpp>
#include <hawser/memory.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/pool.hpp>
#include <hawser/proxy.hpp>
