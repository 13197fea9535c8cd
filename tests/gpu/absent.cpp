// For a machine with no GPU, or with none visible: the backend has no device, says why, and `with_backend` moves on.

#include <cstdio>
#include <string_view>

#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>

using backend = hawser::default_backend;

int main() {
  const std::string_view chosen = hawser::with_backend<backend, hawser::host_backend>(
      []<class B>(const hawser::device<B>& /*dev*/) { return B::name; });
  try {
    static_cast<void>(hawser::device<backend>{});
  } catch (const hawser::error& refusal) {
    std::puts(refusal.what());
    const bool says_why = std::string_view{refusal.what()}.find("has 0 devices (") != std::string_view::npos;
    return backend::count() == 0 && chosen == "host" && says_why ? 0 : 1;
  }
  return 1;
}
