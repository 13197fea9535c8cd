// Awaiting a point in a coroutine of Boost.Asio, while the same thread serves other work.
//
//   g++ -std=c++20 -O2 -Iinclude examples/asio_await.cpp

#include <fcntl.h>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <utility>

// Boost 1.74 does not know that Clang has the standard's coroutines.
#if defined(__clang__) && defined(__cpp_impl_coroutine)
#define BOOST_ASIO_HAS_CO_AWAIT 1
#define BOOST_ASIO_HAS_STD_COROUTINE 1
#endif

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <hawser/hawser.hpp>

namespace asio = boost::asio;

namespace {

/// Resumes when the point is reached, or throws its failure. No thread blocks meanwhile.
asio::awaitable<void> reached(hawser::point target) {
  if (target.status() == hawser::wait_status::pending) {
    const hawser::pollable event{target};
    asio::posix::stream_descriptor watched{co_await asio::this_coro::executor};
    watched.assign(::fcntl(event.native(), F_DUPFD_CLOEXEC, 0));  // Asio closes what it is given
    co_await watched.async_wait(asio::posix::stream_descriptor::wait_read, asio::use_awaitable);
  }
  target.wait();
}

asio::awaitable<void> work(hawser::device<hawser::default_backend> dev) {
  hawser::queue q{dev};
  const hawser::signal input_ready{dev};
  const auto values = hawser::allocate<int>(dev, 1024, hawser::cached);

  q.wait(input_ready.at(1));
  const hawser::point filled = q.fill(values, 42);

  // This runs only once the coroutine has given the thread up, so a blocking wait would never end.
  asio::post(co_await asio::this_coro::executor, [input_ready] { input_ready.advance_to(1); });
  co_await reached(filled);

  if (values.read()[1023] != 42) throw std::runtime_error{"the fill was lost"};
  std::puts("the fill has ended");
}

}  // namespace

int main() try {
  asio::io_context loop;
  asio::co_spawn(loop, work({}), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  loop.run();
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
