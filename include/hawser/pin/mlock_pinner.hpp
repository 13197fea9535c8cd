#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/pin/detail/pin_table.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// Keeps pages in RAM with `mlock`. That stops swapping, but the kernel may still move them when it compacts memory.
///
/// The kernel does not count locks, so all of these pinners share one count for each page. A `munlock` of your own
/// undoes theirs, and theirs undoes yours.
class mlock_pinner {
 public:
  /// Throws `errc::invalid_argument` if the bytes are not mapped, and `errc::out_of_memory` beyond `ulimit -l`.
  [[nodiscard]] static pin_registration acquire(const pin_request& request) {
    const address_range pages = detail::whole_pages(request.bytes, detail::page_size());
    std::shared_ptr<void> hold = detail::pin_table<facility>::with([pages](detail::pin_table<facility>& table) {
      return table.acquire(pages, [](address_range /*gap*/) { return nullptr; });
    });
    // All of it, since a page that is counted may have been unmapped, and its address used again.
    if (!facility::call(SYS_mlock, pages)) refuse(pages, errno);
    return {.covered = pages, .page_size = detail::page_size(), .mapping = nullptr, .hold = std::move(hold)};
  }

 private:
  struct [[gnu::visibility("default")]] facility {
    static constexpr bool divisible = true;

    /// The sanitizers replace the C library's functions with ones that do nothing.
    static bool call(long number, address_range pages) noexcept {
      return ::syscall(number, detail::bytes_of(pages).data(), pages.size) == 0;
    }

    static void unpin(address_range pages) noexcept { call(SYS_munlock, pages); }
  };

  [[noreturn]] static void refuse(address_range pages, int cause) {
    if (::msync(detail::bytes_of(pages).data(), pages.size, MS_ASYNC) != 0) {
      detail::refuse_bytes("pin", detail::bytes_of(pages), "are not all mapped");
    }
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    detail::throw_error(errc::out_of_memory, "pin: cannot lock ", pages.size, " bytes at address ",
                        detail::hexadecimal{pages.address}, ": ", detail::errno_text(cause),
                        limit.rlim_cur == RLIM_INFINITY
                            ? ""
                            : detail::concat("; the limit is ", limit.rlim_cur, " bytes in all; raise ulimit -l"));
  }
};

static_assert(pinner<mlock_pinner>);

}  // namespace hawser
