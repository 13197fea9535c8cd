#pragma once

// Commands that are recorded once, and replayed as one.

#include <hawser/graph/graph.hpp>
#include <hawser/graph/record.hpp>
