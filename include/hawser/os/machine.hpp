#pragma once

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail {

/// The rest of the first line in the first page of a file that starts with `key`; empty if there is none.
[[nodiscard]] inline std::string read_line(const char* path, std::string_view key = {}) {
  const uncancellable to_the_end;
  std::array<char, 4096> page{};
  const unique_fd file{::open(path, O_RDONLY | O_CLOEXEC)};
  if (!file && lacks_descriptors(errno)) refuse_resource("device", path, errno);
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it misses a guard's unlock, and /proc does not block
  const ssize_t size = file ? ::read(file.get(), page.data(), page.size()) : -1;
  const std::string_view text{page.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return {};
  const std::string_view rest = text.substr(found + key.size());
  return std::string{rest.substr(0, rest.find('\n'))};
}

/// The CPU's model or, where the kernel gives none, its architecture.
[[nodiscard]] inline std::string cpu_name() {
  if (std::string model = read_line("/proc/cpuinfo", "model name\t: "); !model.empty()) return model;
  utsname system{};
  ::uname(&system);
  return std::string{system.machine} + " CPU";
}

/// The kernel's boot id, which exactly those processes share that could share memory. The nil UUID without `/proc`.
[[nodiscard]] inline std::string machine_uuid() {
  const std::string id = read_line("/proc/sys/kernel/random/boot_id");
  return id.empty() ? "00000000-0000-0000-0000-000000000000" : id;
}

/// One of the kernel's figures of memory, such as "CmaFree:", in bytes; nothing if it has no such figure.
[[nodiscard]] inline std::optional<std::uint64_t> memory_figure(std::string_view key) {
  const std::string kibibytes = read_line("/proc/meminfo", key);
  if (kibibytes.empty()) return std::nullopt;
  return std::strtoull(kibibytes.c_str(), nullptr, 10) * 1024;
}

/// Throws `errc::out_of_memory` for an allocation of contiguous memory.
[[noreturn]] inline void refuse_contiguous(std::string_view source, std::size_t size) {
  const std::uint64_t free = memory_figure("CmaFree:").value_or(0);
  throw_error(errc::out_of_memory, "allocate: ", source, " cannot supply ", size, " bytes; CmaFree is ", free,
              " bytes of ", memory_figure("CmaTotal:").value_or(0), free >= size ? ", but not in one piece" : "",
              "; drop other buffers, or boot with a larger cma=");
}

}  // namespace hawser::detail
