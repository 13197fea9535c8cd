#pragma once

// Queues whose commands pass through interceptors.

#include <hawser/proxy/logging_interceptor.hpp>
#include <hawser/proxy/proxy_queue.hpp>
