#pragma once

// Finding out where the time of threads and devices goes.

#include <hawser/monitor/monitor.hpp>
