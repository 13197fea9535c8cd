#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <hawser/backend/checked.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>
#include <hawser/pin.hpp>

/// A shared library with hidden symbols, and so with a copy of its own of all that Hawser does not export.
namespace plugin {

template <class B>
using numbers = hawser::buffer<int, B, hawser::cached_t>;
using host = hawser::host_backend;
using checked = hawser::checked_backend;

#define PLUGIN_API [[gnu::visibility("default")]]

PLUGIN_API hawser::queue<host> make_queue(const hawser::device<host>& dev);
PLUGIN_API numbers<host> take_block(const hawser::pool<host, hawser::cached_t>& source);
PLUGIN_API hawser::point fill(hawser::queue<host>& q, const numbers<host>& to, int value);
PLUGIN_API hawser::point fill(hawser::queue<checked>& q, const numbers<checked>& to, int value);
PLUGIN_API void wait(const hawser::point& target);
PLUGIN_API hawser::point abandoned_point();
PLUGIN_API hawser::signal attach(const hawser::device<host>& dev, const hawser::ipc_handle& handle);
PLUGIN_API void pin_and_release(std::span<std::byte> bytes);
PLUGIN_API void visit_region(const hawser::monitor<>& m, const std::function<void()>& work);

}  // namespace plugin
