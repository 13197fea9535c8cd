// A libFuzzer target for all that a peer can write: messages, handles and a signal's page.
//
// The first byte picks which. The rest is laid over a true one, so that every run starts deep inside the decoders.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include <hawser/hawser.hpp>

namespace {

using bytes = std::vector<std::byte>;
using input = std::span<const std::uint8_t>;
using device = hawser::device<hawser::host_backend>;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

/// Each three bytes of `edits` flip bits at a place, or cut or extend the whole to there.
bytes edited(std::span<const std::byte> original, input edits) {
  bytes result{original.begin(), original.end()};
  for (; edits.size() >= 3; edits = edits.subspan(3)) {
    const std::size_t place = (edits[0] + (edits[1] * 256U)) % (original.size() + 8);
    if (edits[2] == 0 || place >= result.size()) result.resize(place + 1);
    result[place] ^= std::byte{edits[2]};
  }
  return result;
}

std::vector<hawser::unique_fd> copies_of(int fd, std::size_t count) {
  std::vector<hawser::unique_fd> files(count);
  for (hawser::unique_fd& each : files) each = hawser::unique_fd{::fcntl(fd, F_DUPFD_CLOEXEC, 0)};
  return files;
}

int lowest_free_descriptor() { return copies_of(STDERR_FILENO, 1).front().get(); }

struct samples {
  device dev;
  hawser::signal s{dev, hawser::shareable};
  std::array<hawser::ipc_handle, 2> handles{
      hawser::share(s),
      hawser::share(hawser::allocate<int>(dev, 2000, hawser::cached, hawser::shareable).slice(8, 100))};
};

void try_message(const samples& real, input edits, std::size_t descriptors) {
  const bytes sent = edited(hawser::detail::encode_message("", bytes(20), real.handles).bytes, edits);
  const hawser::message found =
      hawser::detail::decode_message("", sent, copies_of(real.handles[0].native(), descriptors));
  const hawser::detail::datagram again = hawser::detail::encode_message("", found.bytes, found.handles);
  require(again.bytes == sent && again.descriptors.size() == descriptors, "a message has one encoding");
}

void try_handle(const hawser::ipc_handle& description, const hawser::ipc_handle& file, input edits,
                std::size_t descriptors) {
  const hawser::ipc_handle handle{edited(description.bytes(), edits), copies_of(file.native(), descriptors)};
  const hawser::ipc_description claim = handle.description();
  require(std::ranges::equal(hawser::detail::handle_record::decode("", handle.bytes(), descriptors).encode(),
                             handle.bytes()),
          "a handle has one encoding");
  if (claim.object == hawser::ipc_object::signal) {
    require(hawser::attach_signal(device{}, handle).may_advance() != claim.wait_only, "the rights are the handle's");
    return;
  }
  const auto attached = hawser::attach_buffer<int>(device{}, handle, hawser::cached);
  require(attached.size_bytes() == claim.size_bytes, "the size is the handle's");
  std::vector<int> all(attached.size());
  attached.copy_to_host(all);
}

void try_page(const samples& real, input edits) {
  const hawser::signal s{real.dev, hawser::shareable};
  const hawser::ipc_handle handle = hawser::share(s);
  bytes page(4096);
  require(::pread(handle.native(), page.data(), page.size(), 0) == 4096, "the page can be read");
  const bytes scribbled = edited(page, edits);
  require(::pwrite(handle.native(), scribbled.data(), std::min(scribbled.size(), page.size()), 0) > 0, "and written");
  s.advance_to(2);
  const hawser::point far = s.at(UINT64_MAX);
  const hawser::wait_status status = far.status();
  require(
      (far.error() != nullptr) == (status == hawser::wait_status::failed || status == hawser::wait_status::peer_lost) ||
          status == hawser::wait_status::pending,
      "a failure has an error");
  hawser::attach_signal(device{}, handle).fail(std::make_exception_ptr(0));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const samples real;
  if (size == 0) return 0;
  const unsigned mode = data[0] % 8U;
  const std::size_t descriptors = data[0] / 8U % 4U;
  const input edits{data + 1, size - 1};
  const int before = lowest_free_descriptor();
  try {
    if (mode < 4) {
      try_handle(real.handles[mode % 2], real.handles[mode / 2], edits, descriptors);
    } else if (mode < 7) {
      try_message(real, edits, descriptors);
    } else {
      try_page(real, edits);
    }
  } catch (const hawser::error& refusal) {
    require(refusal.code() == hawser::errc::bad_handle, refusal.what());
  }
  require(lowest_free_descriptor() == before, "no descriptor leaks");
  return 0;
}
