// A backend of a user's, whose queues run each command as it is submitted.

#include <cstring>
#include <exception>

#include "common.hpp"

namespace compat {
namespace {

struct inline_backend {
  static constexpr std::string_view name = "inline";
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;
  static constexpr bool launches_functors = false;
  static constexpr bool runs_on_cpu = false;
  static constexpr bool times_commands = true;
  template <class Kernel>
  static constexpr bool launches_kernel = std::same_as<Kernel, void(int*)>;
  using native_stream = int;

  static int count() noexcept { return 1; }

  struct memory {
    [[nodiscard]] std::byte* data() const { return bytes.get(); }
    [[nodiscard]] std::size_t capacity_bytes() const { return size; }
    [[nodiscard]] std::uint64_t device_address() const { return std::bit_cast<std::uintptr_t>(data()); }
    [[nodiscard]] static exported_memory export_memory() { return {.file = {}, .token = {std::byte{7}}}; }
    static void begin_cpu_access(byte_range /*range*/, access_mode /*mode*/) {}
    static void end_cpu_access(byte_range /*range*/, access_mode /*mode*/) {}
    void copy_from_host(std::span<const std::byte> from, std::size_t at) const { std::ranges::copy(from, data() + at); }
    void copy_to_host(std::span<std::byte> to, std::size_t at) const { std::memcpy(to.data(), data() + at, to.size()); }

    std::unique_ptr<std::byte[]> bytes;
    std::size_t size;
  };

  struct context {
    explicit context(int /*ordinal*/) {}
    static std::string name() { return "inline"; }
    static std::string uuid() { return "inline-0"; }

    static memory allocate(memory_request request, memory_kind auto /*kind*/, shareable_t /*tag*/ = shareable) {
      if (request.alignment > 16) throw hawser::error{errc::not_supported, "alignment"};
      return {std::make_unique<std::byte[]>(request.size_bytes), request.size_bytes};
    }

    static memory import_memory(const exported_memory& exported, memory_request request, cached_t kind) {
      memory made = allocate(request, kind);
      *made.data() = exported.token.at(0);
      return made;
    }
  };

  class stream {
   public:
    stream(context& /*device*/, const queue_options& /*options*/, queue_progress progress, native_stream native = 0)
        : progress_{progress}, native_{native} {}

    template <any_command Command>
    std::uint64_t try_submit(Command& command) {
      const std::uint64_t ticket = submitted() + 1;
      if constexpr (Command::kind == command_kind::wait) progress_.await(ticket, command.target);
      progress_.enter();
      try {
        if (progress_.start(ticket)) run(command);
      } catch (...) {
        progress_.fail(ticket, std::current_exception());
      }
      progress_.leave();
      progress_.complete(ticket);
      return ticket;
    }

    [[nodiscard]] std::uint64_t submitted() const noexcept { return progress_.completed(); }

   private:
    template <class Command>
    void run(command::timed<Command>& command) const {
      command.watch.record({.start = now(), .end = now()});
      command.watch.time([&] { run(static_cast<Command&>(command)); });
    }

    template <class... Parts>
    void run(command::call_native<Parts...>& command) const {
      command.template bind<inline_backend>()(native_);
    }

    template <class Kernel, class Argument>
    void run(command::grid_launch<Kernel, Argument>& command) const {
      const typename command::grid_launch<Kernel, Argument>::kernel_type& code = *command.kernel;
      if (!command.grid.empty()) code(std::get<0>(command.arguments).template pointer_for<inline_backend>());
    }

    void run(auto& command) const {
      if constexpr (requires { command.function; }) command.template bind<cpu_view>()();
    }

    queue_progress progress_;
    native_stream native_;
  };
};

static_assert(device_backend<inline_backend> && memory_backend<inline_backend> && host_copy_backend<inline_backend> &&
              allocates<inline_backend, managed_t> && range_sync_backend<inline_backend> &&
              shares<inline_backend, cached_t>);
static_assert(queue_backend<inline_backend> && timing_backend<inline_backend> && launches<inline_backend, void(int*)> &&
              native_call_backend<inline_backend> && borrows_streams<inline_backend> &&
              native_function<void (*)(int), inline_backend>);
static_assert(!functor_backend<inline_backend> && !cpu_backend<inline_backend> && !borrows<inline_backend, cached_t>);

void twice(int* value) { *value *= 2; }

TEST_CASE("a backend of a user's") {
  const device<inline_backend> dev;
  const auto b = allocate<int>(dev, 1, managed);
  const stopwatch watch;
  queue q = borrow(dev, 21);
  q.call_native([](int stream, int* value) { *value = stream; }, out(b));
  q.timed(watch).launch(grid{1, 1}, twice, inout(b));
  q.wait(point{}).wait();
  CHECK((b.read()[0] == 42 && watch.reading()));
  CHECK(code_of([&q] { q.call([&q] { q.finish(); }).wait(); }) == errc::would_deadlock);
  CHECK(attach_buffer<char>(device<inline_backend>{}, share(allocate<char>(dev, 1, cached, shareable)), cached)
            .read()[0] == 7);
}

}  // namespace
}  // namespace compat
