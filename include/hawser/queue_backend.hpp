#pragma once

// All that a backend with queues is written against.

#include <hawser/memory_backend.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/progress.hpp>
