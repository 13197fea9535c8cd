#pragma once

// Queues, and the commands that they run.

#include <hawser/memory/range.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/queue.hpp>
#include <hawser/queue/replay.hpp>
#include <hawser/queue/result.hpp>
#include <hawser/queue/tiles.hpp>
