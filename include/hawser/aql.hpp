#pragma once

// The layer below queues: raw packets, their rings and their signals.

#include <hawser/aql/backend.hpp>
#include <hawser/aql/counting_signal.hpp>
#include <hawser/aql/handler.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/aql/proxy.hpp>
#include <hawser/aql/ring.hpp>
#include <hawser/aql/share.hpp>

// Where the host is the default backend, `<hawser/core.hpp>` has left out its rings.
#ifndef HAWSER_BACKEND
#include <hawser/default_backend.hpp>
#endif
