// Each concept against a good type, and against types that are broken in one way each.

#include <functional>
#include <memory>
#include <string>

#include <hawser/aql.hpp>
#include <hawser/backend/minimal.hpp>
#include <hawser/hawser.hpp>

#include "support/recording_backend.hpp"

// Named, so that the directive does not reach the files that are compiled with this one.
namespace concepts {

using namespace hawser;  // NOLINT(google-build-using-namespace)
using good = minimal_backend;

struct nameless : good {
  static constexpr int name = 0;
};

struct count_may_throw : good {
  static int count();
};

struct needs_no_ordinal : good {
  struct context : good::context {
    context();
  };
};

struct no_uuid : good {
  struct context : good::context {
    using good::context::context;
    void uuid() const;
  };
};

static_assert(device_backend<good>);
static_assert(!device_backend<int> && !device_backend<nameless> && !device_backend<count_may_throw>);
static_assert(!device_backend<needs_no_ordinal> && !device_backend<no_uuid>);

/// `good`, with other memory.
template <class Memory>
struct with_memory : good {
  using memory = Memory;

  struct context : good::context {
    using good::context::context;
    static Memory allocate(memory_request, memory_kind auto);
  };
};

struct imports_nothing : good {
  struct context : good::context {
    using good::context::context;
    void import_memory();
  };
};

static_assert(shares<good, cached_t> && shares<good, device_local_t> && !shares<good, uncached_t>);
static_assert(memory_backend<imports_nothing> && !shares<imports_nothing, cached_t> && !shares<int, cached_t>);
static_assert(std::movable<ipc_handle> && !std::copyable<ipc_handle> && !std::copyable<channel> &&
              !std::copyable<listener>);

struct allocates_nothing : good {
  struct context : good::context {
    using good::context::context;
    void allocate();
  };
};

struct untyped_data : good::memory {
  [[nodiscard]] void* data() const;
};

struct narrow_address : good::memory {
  [[nodiscard]] std::uint32_t device_address() const;
};

struct cannot_download : good::memory {
  void copy_to_host();
};

struct never_ends : good::memory {
  void end_cpu_access();
};

struct physical_pointer : good::memory {
  [[nodiscard]] void* physical_address() const;
};

static_assert(memory_backend<good> && memory_backend<with_memory<good::memory>>);
static_assert(!memory_backend<nameless> && !memory_backend<allocates_nothing>);
static_assert(!memory_backend<with_memory<untyped_data>> && !memory_backend<with_memory<narrow_address>>);

static_assert(allocates<host_backend, device_local_t> && allocates<with_memory<cannot_download>, cached_t>);
static_assert(!allocates<host_backend, managed_t> && !allocates<good, uncached_t> && !allocates<host_backend, int>);
static_assert(!allocates<with_memory<cannot_download>, device_local_t>);

static_assert(host_copy_backend<good>);
static_assert(!host_copy_backend<with_memory<cannot_download>> && !host_copy_backend<recording_backend<true>>);

static_assert(borrows<host_backend, cached_t>);
static_assert(!borrows<host_backend, managed_t> && !borrows<good, cached_t>);

static_assert(physical_address_backend<recording_backend<true>>);
static_assert(!physical_address_backend<host_backend> && !physical_address_backend<with_memory<physical_pointer>>);

static_assert(range_sync_backend<good> && whole_sync_backend<recording_backend<false>>);
static_assert(!range_sync_backend<host_backend> && !range_sync_backend<recording_backend<false>>);
static_assert(!range_sync_backend<with_memory<never_ends>>);
static_assert(!whole_sync_backend<host_backend> && !whole_sync_backend<good>);

template <coherence Declared, class Memory>
struct declaring : with_memory<Memory> {
  static constexpr hawser::coherence coherence = Declared;
};

struct silent_on_coherence : good {
  static constexpr int coherence = 0;
};

struct plain_memory {
  [[nodiscard]] std::byte* data() const;
  [[nodiscard]] std::size_t capacity_bytes() const;
  [[nodiscard]] std::uint64_t device_address() const;
};

using whole_memory = recording_backend<false>::memory;

struct slips_in_a_sync : plain_memory {
  void begin_cpu_access(byte_range, access_mode);
  void end_cpu_access(byte_range);
};

static_assert(memory_backend<declaring<coherence::coherent, plain_memory>> && !memory_backend<silent_on_coherence>);
static_assert(!memory_backend<declaring<coherence::range_sync, plain_memory>>);
static_assert(!memory_backend<declaring<coherence::whole_sync, good::memory>>);
static_assert(!memory_backend<declaring<coherence::range_sync, whole_memory>>);
static_assert(!memory_backend<declaring<coherence::coherent, good::memory>>);
static_assert(!memory_backend<declaring<coherence::coherent, whole_memory>>);
static_assert(!memory_backend<declaring<coherence::range_sync, slips_in_a_sync>>);
static_assert(!memory_backend<declaring<coherence::coherent, slips_in_a_sync>>);

/// `good`, with a stream that takes every command but those of one kind.
template <command_kind Missing>
struct lacks : good {
  struct stream : good::stream {
    using good::stream::stream;
    template <any_command Command>
      requires(Command::kind != Missing)
    std::uint64_t try_submit(Command&);
  };
};

template <class B>
struct claims_functors : B {
  static constexpr bool launches_functors = true;
};

struct claims_a_native_stream : good {
  using native_stream = int;
};

static_assert(queue_backend<lacks<command_kind::launch>> && !queue_backend<lacks<command_kind::copy>> &&
              !queue_backend<lacks<command_kind::fill>> && !queue_backend<lacks<command_kind::call>>);
static_assert(functor_backend<claims_functors<lacks<command_kind::call_native>>>);
static_assert(!queue_backend<claims_functors<good>> && !queue_backend<claims_functors<lacks<command_kind::reduce>>> &&
              !queue_backend<claims_a_native_stream>);

struct takes_only_markers : good {
  struct stream : good::stream {
    using good::stream::stream;
    std::uint64_t try_submit(command::marker&);
  };
};

struct gives_no_ticket : good {
  struct stream : good::stream {
    using good::stream::stream;
    bool try_submit(any_command auto&);
  };
};

struct reports_nowhere : good {
  struct stream : good::stream {
    stream(context&, const queue_options&);
  };
};

static_assert(queue_backend<good> && queue_backend<host_backend>);
static_assert(!queue_backend<recording_backend<true>> && !queue_backend<takes_only_markers>);
static_assert(!queue_backend<gives_no_ticket> && !queue_backend<reports_nowhere>);

struct declines : good {
  static constexpr bool launches_functors = false;
  static constexpr bool runs_on_cpu = false;
};

struct claims_without_queues : host_backend {
  using stream = int;
};

static_assert(functor_backend<host_backend> && cpu_backend<host_backend>);
static_assert(!functor_backend<good> && !functor_backend<declines> && !functor_backend<claims_without_queues>);
static_assert(!cpu_backend<good> && !cpu_backend<declines> && !cpu_backend<claims_without_queues>);

struct no_counter : host_backend {
  using counter = int;
};

static_assert(aql::packet_backend<host_backend> && !aql::packet_backend<good> && !aql::packet_backend<no_counter>);
static_assert(aql::packet_layout<aql::barrier_or_packet>);
static_assert(!aql::packet_layout<aql::header> && !aql::packet_layout<std::array<std::byte, 64>>);

static_assert(element<float> && element<std::array<int, 3>> && buffer_element<const float>);
static_assert(!element<std::string> && !element<const int> && !element<int&> && !element<void>);
static_assert(!buffer_element<const std::string> && !buffer_element<volatile int>);
static_assert(memory_kind<device_local_t> && !memory_kind<int> && !memory_kind<const cached_t>);
static_assert(cpu_visible<uncached_t> && !cpu_visible<device_local_t> && !cpu_visible<int>);
static_assert(detail::valid_rank<3> && !detail::valid_rank<0> && !detail::valid_rank<4>);

using floats = buffer<float, host_backend, cached_t>;
using input = decltype(in(floats{}));
using output = decltype(out(floats{}));

static_assert(input_argument<input> && !input_argument<output> && !input_argument<floats>);
static_assert(output_argument<decltype(inout(floats{}))> && !output_argument<input> && !output_argument<float*>);
static_assert(kernel_argument<input> && kernel_argument<int> && !kernel_argument<floats> &&
              !kernel_argument<std::mutex>);

using writes = void (*)(std::size_t, float*);
using reads = float (*)(std::size_t, const float*);

struct changes_itself {
  void operator()(std::size_t);
};

static_assert(kernel<writes, 1, output>);
static_assert(!kernel<writes, 1, input> && !kernel<writes, 2, output> && !kernel<changes_itself, 1>);
static_assert(term_kernel<reads, float, 1, input>);
static_assert(!term_kernel<writes, float, 1, output> && !term_kernel<reads, char*, 1, input>);
static_assert(reduction<std::plus<>, float> && !reduction<std::negate<>, float> && !reduction<std::plus<>, char*>);
static_assert(commutative<std::plus<>> && commutative<std::bit_xor<int>>);
static_assert(!commutative<std::minus<>> && !commutative<changes_itself>);
static_assert(host_function<void (*)(std::unique_ptr<int>), std::unique_ptr<int>>);
static_assert(!host_function<int> && !host_function<void (*)(int&), int> && !host_function<void (*)(float*), input>);

template <class B, class Kind>
using fill_of = command::fill<decltype(out(buffer<float, B, Kind>{}))>;

static_assert(any_command<command::marker> && !any_command<int> && !any_command<point>);
static_assert(command_for<fill_of<good, cached_t>, host_backend> && command_for<fill_of<good, device_local_t>, good>);
static_assert(!command_for<fill_of<good, device_local_t>, host_backend>);
static_assert(!command_for<fill_of<host_backend, cached_t>, good>);
static_assert(!command_for<command::launch<1, writes, decltype(out(buffer<float, good, cached_t>{}))>, good>);

struct shy {
  static constexpr bool concurrent = false;
  void operator()(auto command, auto next) const { next(command); }
};

struct bold : shy {
  static constexpr bool concurrent = true;
};

struct takes_no_next : bold {
  void operator()(auto command) const;
};

static_assert(interceptor<shy> && !interceptor<takes_no_next> && !interceptor<int>);
static_assert(concurrent_interceptor<bold> && !concurrent_interceptor<shy>);
static_assert(!concurrent_interceptor<logging_interceptor> && !concurrent_interceptor<takes_no_next>);
static_assert(any_queue<queue<good>> && any_queue<proxy_queue<queue<good>, shy>>);
static_assert(!any_queue<device<good>> && !any_queue<floats> && !any_queue<aql::ring<host_backend>>);
static_assert(!std::copyable<queue<good>> && std::movable<queue<good>> && std::copyable<hawser::signal>);

static_assert(device_visitor<int (*)(device<good>), good>);
static_assert(!device_visitor<int (*)(device<good>), good, host_backend> && !device_visitor<int, good>);

}  // namespace concepts
