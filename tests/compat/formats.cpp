#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "formats.hpp"

namespace compat {
namespace {

/// A handle's bytes, and a sealed file of `size` that starts with `contents`.
ipc_handle with_file(const std::string& name, std::span<const std::byte> contents, off_t size) {
  std::vector<unique_fd> files;
  const int fd = files.emplace_back(::memfd_create("sample", MFD_CLOEXEC | MFD_ALLOW_SEALING)).get();
  REQUIRE(::write(fd, contents.data(), contents.size()) == std::ssize(contents));
  REQUIRE((::ftruncate(fd, size) == 0 && ::fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0));
  return {sample(name), std::move(files)};
}

TEST_CASE("version 1 of a buffer's handle") {
  const std::array values{10, 11, 12, 13};
  const ipc_handle handle = with_file("buffer_handle.1", std::as_bytes(std::span{values}), 65536);
  CHECK(std::ranges::equal(attach_buffer<int>(device<sample_backend>{}, handle, cached).read(), std::array{11, 12}));
}

TEST_CASE("version 2 of a handle, to a pool's block") {
  const std::array values{10, 11, 12, 13};
  const ipc_handle memory = with_file("block_handle.2", std::as_bytes(std::span{values}), 65536);
  const ipc_handle lease = with_file("block_handle.2", {}, 4096);
  std::vector<unique_fd> files;
  for (const int each : {memory.native(), lease.native()}) files.emplace_back(::fcntl(each, F_DUPFD_CLOEXEC, 0));
  const ipc_handle handle{sample("block_handle.2"), std::move(files)};
  CHECK(std::ranges::equal(attach_buffer<int>(device<sample_backend>{}, handle, cached).read(), std::array{11, 12}));
}

TEST_CASE("version 1 of a signal's handle and page") {
  const hawser::signal s =
      attach_signal(device<sample_backend>{}, with_file("signal_handle.1", sample("signal_page.1"), 4096));
  CHECK((s.value() == 42 && !s.may_advance() && s.at(42).status() == wait_status::reached));
  CHECK(code_of([&s] { s.at(43).wait(); }) == errc::device_failed);
  CHECK_THROWS_WITH(s.at(43).wait(), doctest::Contains("the sample's failure"));
}

TEST_CASE("version 1 of a message") {
  const std::vector<std::byte> datagram = sample("message.1");
  const auto [left, right] = channel::pair();
  REQUIRE(::send(left.native(), datagram.data(), datagram.size(), 0) == std::ssize(datagram));
  const message found = right.try_receive().message;
  CHECK(found.bytes == std::vector{std::byte{1}, std::byte{2}, std::byte{3}});
  CHECK(attach_buffer<double>(device<host>{}, found.handles.at(0), uncached).empty());
}

}  // namespace
}  // namespace compat
