#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include <hawser/aql.hpp>
#include <hawser/os/nap.hpp>

#include "conformance/suite.hpp"
#include "hsa/code.hpp"

namespace aql = hawser::aql;

inline constexpr std::size_t smallest_ring = 64;

/// Makes dispatches that run C++ functions: the kernel posts a function's number, and waits until a thread has run it.
class dispatches {
 public:
  explicit dispatches(const hawser::device<backend>& dev)
      : kernel_{hawser::hsa::code_object{dev, code_path()}.kernel("call_host")},
        mailbox_{holding(dev, std::vector<unsigned>{0})},
        arguments_{hawser::allocate<std::byte>(dev, most * kernel_.kernarg_size(), hawser::uncached)},
        server_{[this](const std::stop_token& stop) { serve(stop); }} {}

  /// Thread-safe. The packet may be used any number of times while this object lives.
  aql::kernel_dispatch_packet of(std::function<void()> function, aql::signal_handle completion = {}) {
    const std::array<std::uint64_t, 2> values{mailbox_.device_address(), add(std::move(function))};
    const auto block = arguments_.slice(values[1] * kernel_.kernarg_size(), sizeof values);
    block.copy_from_host(std::as_bytes(std::span{values}));
    return {.kernel_object = kernel_.native(), .kernarg_address = block.native(), .completion_signal = completion};
  }

  hawser::point launch(auto&& q, std::function<void()> function) {
    return q.launch(hawser::grid{1, 1}, kernel_, hawser::inout(mailbox_), add(std::move(function)));
  }

 private:
  static constexpr std::size_t most = 4096;

  unsigned add(std::function<void()> function) {
    const std::lock_guard lock{mutex_};
    functions_.push_back(std::move(function));
    return static_cast<unsigned>(functions_.size());
  }

  void serve(const std::stop_token& stop) {
    const std::atomic_ref mailbox{*mailbox_.data()};
    while (
        hawser::detail::poll_until([&] { return std::this_thread::yield(), mailbox != 0 || stop.stop_requested(); }) &&
        mailbox != 0) {
      std::unique_lock lock{mutex_};
      const std::function<void()>& function = functions_[mailbox - 1];
      lock.unlock();
      function();
      mailbox = 0;
    }
  }

  hawser::hsa::kernel kernel_;
  hawser::buffer<unsigned, backend, hawser::cached_t> mailbox_;
  hawser::buffer<std::byte, backend, hawser::uncached_t> arguments_;
  std::mutex mutex_;
  std::deque<std::function<void()>> functions_;
  std::jthread server_;
};
