#pragma once

// The host backend, with its AQL rings.

#include <hawser/aql/backend.hpp>
#include <hawser/backend/host/backend.hpp>
#include <hawser/backend/host/counter.hpp>
#include <hawser/backend/host/packet_inlet.hpp>
#include <hawser/backend/host/packet_queue.hpp>

static_assert(hawser::aql::packet_backend<hawser::host_backend>);
