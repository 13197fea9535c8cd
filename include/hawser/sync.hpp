#pragma once

// Points, signals, and the ways to wait for them.

#include <hawser/sync/point.hpp>
#include <hawser/sync/point_from_fd.hpp>
#include <hawser/sync/pollable.hpp>
#include <hawser/sync/signal.hpp>
#include <hawser/sync/stopwatch.hpp>
#include <hawser/sync/wait.hpp>
