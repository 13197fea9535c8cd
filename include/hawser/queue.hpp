#pragma once

// Queues, and the commands that they run.

#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/queue.hpp>
#include <hawser/queue/range.hpp>
