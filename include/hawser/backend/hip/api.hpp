#pragma once

// HIP's headers want a platform, which only its own compilers define.
#if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__)
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier, cert-dcl*)
#define HAWSER_DETAIL_CHOSE_PLATFORM
#endif

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/os/descriptor.hpp>

#ifdef HAWSER_DETAIL_CHOSE_PLATFORM
#undef HAWSER_DETAIL_CHOSE_PLATFORM
#undef __HIP_PLATFORM_AMD__
#endif

namespace hawser::detail::hip {

/// HIP as a `gpu::vendor_api`. It uses only what 5.2 exports.
struct [[gnu::visibility("default")]] api {
  using status = hipError_t;
  using stream = hipStream_t;
  using event = hipEvent_t;
  using ipc_handle = hipIpcMemHandle_t;
  using graph = hipGraph_t;
  using executable = hipGraphExec_t;
  using capture_mode = hipStreamCaptureMode;
  using selection = int;

  static constexpr status success = hipSuccess;
  static constexpr status not_ready = hipErrorNotReady;
  static constexpr status no_memory = hipErrorOutOfMemory;
  static constexpr status not_supported = hipErrorNotSupported;
  static constexpr capture_mode relaxed = hipStreamCaptureModeRelaxed;
  static constexpr bool managed_is_host = true;
  static constexpr const char* dma_buf_needs = "ROCm 5.6 or later, and version 1.12 of the driver's interface";
  static constexpr std::size_t ipc_granule = 4096;
  static constexpr priority lowest_priority = priority::low;

  static std::string text_of(status code) { return ::hipGetErrorName(code); }
  static status peek_error() noexcept { return ::hipPeekAtLastError(); }
  static void clear_error() noexcept { static_cast<void>(::hipGetLastError()); }

  static status count_devices(int& count) noexcept { return ::hipGetDeviceCount(&count); }
  static status get_device(int& ordinal) noexcept { return ::hipGetDevice(&ordinal); }
  static status set_device(int ordinal) noexcept { return ::hipSetDevice(ordinal); }

  /// Returns whether it has changed the thread's device.
  static bool select(int ordinal, selection& previous) noexcept {
    return get_device(previous) == success && previous != ordinal && set_device(ordinal) == success;
  }
  static void restore(selection previous) noexcept { static_cast<void>(set_device(previous)); }

  static status describe(gpu::card& facts, int ordinal) {
    hipDeviceProp_t found{};
    if (const status code = ::hipGetDeviceProperties(&found, ordinal); code != success) return code;
    facts = gpu::card_from(found, found.sharedMemPerBlock);
    if (facts.name.empty()) facts.name = static_cast<const char*>(found.gcnArchName);
    return uuid_of(facts.uuid, ordinal);
  }

  static status measure_memory(std::size_t& free, std::size_t& total) noexcept {
    return ::hipMemGetInfo(&free, &total);
  }

  /// HIP 5 grants access that the hardware cannot give.
  static status enable_peer(int peer) noexcept {
    int own = 0;
    int can = 0;
    if (get_device(own) != success || ::hipDeviceCanAccessPeer(&can, own, peer) != success || can == 0)
      return hipErrorPeerAccessUnsupported;
    const status code = ::hipDeviceEnablePeerAccess(peer, 0);
    return code == hipErrorPeerAccessAlreadyEnabled ? (clear_error(), success) : code;
  }

  static status allocate(void*& block, std::size_t size, cached_t /*kind*/) noexcept {
    return ::hipHostMalloc(&block, size, pinned_flags);
  }
  static status allocate(void*& block, std::size_t size, uncached_t /*kind*/) noexcept {
    return ::hipHostMalloc(&block, size, pinned_flags | hipHostMallocWriteCombined);
  }
  static status allocate(void*& block, std::size_t size, device_local_t /*kind*/) noexcept {
    return ::hipMalloc(&block, size);
  }
  static status allocate(void*& block, std::size_t size, managed_t /*kind*/) noexcept {
    return ::hipMallocManaged(&block, size, hipMemAttachGlobal);
  }
  static status free_host(void* block) noexcept { return ::hipHostFree(block); }
  static status free_device(void* block) noexcept { return ::hipFree(block); }

  static status pin(void* start, std::size_t size) noexcept {
    return ::hipHostRegister(start, size, hipHostRegisterPortable | hipHostRegisterMapped);
  }
  static status unpin(void* start) noexcept { return ::hipHostUnregister(start); }
  static status device_pointer(void*& alias, void* pinned) noexcept {
    return ::hipHostGetDevicePointer(&alias, pinned, 0);
  }

  static gpu::location locate(const void* pointer) noexcept {
    hipPointerAttribute_t found{};
    if (::hipPointerGetAttributes(&found, pointer) != success) return clear_error(), gpu::location{};
#if HIP_VERSION_MAJOR >= 6
    const hipMemoryType type = found.type;
#else
    const hipMemoryType type = found.memoryType;
#endif
    if (found.isManaged != 0) return {gpu::residence::managed};
    if (type == hipMemoryTypeDevice) return {gpu::residence::device, found.device};
    return {type == hipMemoryTypeHost ? gpu::residence::pinned : gpu::residence::unknown};
  }

  static status export_handle(ipc_handle& handle, void* block) noexcept { return ::hipIpcGetMemHandle(&handle, block); }
  static status open_handle(void*& block, const ipc_handle& handle) noexcept {
    return ::hipIpcOpenMemHandle(&block, handle, hipIpcMemLazyEnablePeerAccess);
  }
  static status close_handle(void* block) noexcept { return ::hipIpcCloseMemHandle(block); }

  /// Through the HSA runtime below, which had the call many releases before HIP.
  static status export_dma_buf(unique_fd& file, std::size_t& offset, void* start, std::size_t size) noexcept {
    using signature = int(const void*, std::size_t, int*, std::uint64_t*);
    auto* const function = reinterpret_cast<signature*>(::dlsym(RTLD_DEFAULT, "hsa_amd_portable_export_dmabuf"));
    int fd = -1;
    std::uint64_t found = 0;
    if (function == nullptr || function(start, size, &fd, &found) != 0) return not_supported;
    file = adopt_descriptor(fd);
    offset = found;
    return success;
  }

  static status import_dma_buf(void*& external, int fd, std::size_t size) noexcept {
    hipExternalMemoryHandleDesc source{};
    source.type = hipExternalMemoryHandleTypeOpaqueFd;
    source.handle.fd = fd;
    source.size = size;
    return ::hipImportExternalMemory(&external, &source);
  }
  static status map_import(void*& start, void* external, std::size_t size) noexcept {
    hipExternalMemoryBufferDesc part{};
    part.size = size;
    return ::hipExternalMemoryGetMappedBuffer(&start, external, &part);
  }
  /// HIP 5 frees the mapping with the import, and aborts if it is freed before.
  static status unmap_import(void* start) noexcept {
    int release = 0;
    return ::hipRuntimeGetVersion(&release) == success && release >= 60'000'000 ? ::hipFree(start) : success;
  }
  static status close_import(void* external) noexcept { return ::hipDestroyExternalMemory(external); }

  static status create_stream(stream& made, gpu::stream_style style) noexcept {
    return ::hipStreamCreateWithPriority(&made, style.is_independent ? hipStreamNonBlocking : hipStreamDefault,
                                         -static_cast<int>(style.urgency));
  }
  static status destroy_stream(stream target) noexcept { return ::hipStreamDestroy(target); }
  static status synchronize(stream target) noexcept { return ::hipStreamSynchronize(target); }
  static status query_stream(stream target) noexcept { return ::hipStreamQuery(target); }
  static bool is_per_thread(stream target) noexcept { return target == hipStreamPerThread; }

  static status device_of(int& ordinal, stream target) noexcept {
    ordinal = ::hipGetStreamDeviceId(target);
    return ordinal >= 0 ? success : hipErrorInvalidHandle;
  }

  static status is_captured(bool& answer, stream target) noexcept {
    hipStreamCaptureStatus found = hipStreamCaptureStatusNone;
    const status code = ::hipStreamIsCapturing(target, &found);
    answer = found != hipStreamCaptureStatusNone;
    return code;
  }
  static status swap_capture_mode(capture_mode& mode) noexcept { return ::hipThreadExchangeStreamCaptureMode(&mode); }

  static status begin_capture(stream target) noexcept { return ::hipStreamBeginCapture(target, relaxed); }
  static status end_capture(graph& made, stream target) noexcept { return ::hipStreamEndCapture(target, &made); }
  static status instantiate(executable& made, graph source) noexcept {
    return ::hipGraphInstantiate(&made, source, nullptr, nullptr, 0);
  }
  static status launch_graph(executable ready, stream target) noexcept { return ::hipGraphLaunch(ready, target); }
  static status destroy_executable(executable old) noexcept { return ::hipGraphExecDestroy(old); }
  static status destroy_graph(graph old) noexcept { return ::hipGraphDestroy(old); }

  static status create_event(event& made, bool timed) noexcept {
    return ::hipEventCreateWithFlags(&made, timed ? hipEventDefault : hipEventDisableTiming);
  }
  static status destroy_event(event target) noexcept { return ::hipEventDestroy(target); }
  static status record(event target, stream source) noexcept { return ::hipEventRecord(target, source); }
  static status query(event target) noexcept { return ::hipEventQuery(target); }
  static status wait(stream target, event source) noexcept { return ::hipStreamWaitEvent(target, source, 0); }
  static status elapsed(float& milliseconds, event first, event second) noexcept {
    return ::hipEventElapsedTime(&milliseconds, first, second);
  }

  static status copy(void* to, const void* from, std::size_t size, stream target) noexcept {
    return ::hipMemcpyAsync(to, from, size, hipMemcpyDefault, target);
  }
  static status copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                          std::size_t rows, stream target) noexcept {
    return ::hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, rows, hipMemcpyDefault, target);
  }
  static status fill(void* to, std::uint8_t value, std::size_t count, stream target) noexcept {
    return ::hipMemsetD8Async(to, value, count, target);
  }
  static status fill(void* to, std::uint16_t value, std::size_t count, stream target) noexcept {
    return ::hipMemsetD16Async(to, value, count, target);
  }
  static status fill(void* to, std::uint32_t value, std::size_t count, stream target) noexcept {
    return ::hipMemsetD32Async(to, static_cast<int>(value), count, target);
  }

  /// Loads a kernel, unless that is done, and finds how much shared memory it declares.
  static status load(std::size_t& shared_bytes, const void* entry) noexcept {
    hipFuncAttributes found{};
    const status code = ::hipFuncGetAttributes(&found, entry);
    shared_bytes = found.sharedSizeBytes;
    return code;
  }

  static status allow_shared(const void* /*entry*/, std::size_t /*needed*/, std::size_t /*most_dynamic*/) noexcept {
    return success;
  }

  static status launch(const gpu::dispatch& work, stream target) noexcept {
    return ::hipLaunchKernel(work.entry, {work.blocks[0], work.blocks[1], work.blocks[2]},
                             {work.threads[0], work.threads[1], work.threads[2]}, work.arguments, work.shared_bytes,
                             target);
  }

 private:
  /// With `Portable` alone, the memory is not coherent.
  static constexpr unsigned pinned_flags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;

  /// As the HSA backend spells it. HIP gives the digits as text, and none for a card without a serial number.
  static status uuid_of(std::string& text, int ordinal) {
    hipUUID uuid{};
    if (const status code = ::hipDeviceGetUuid(&uuid, ordinal); code != success) return code;
    const std::string digits{static_cast<const char*>(uuid.bytes), sizeof uuid.bytes};
    text = "GPU-" + digits;
    if (digits.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos) return success;
    std::array<char, 32> place{};
    const status code = ::hipDeviceGetPCIBusId(place.data(), static_cast<int>(place.size()), ordinal);
    text = std::string{"GPU-XX-"} + place.data();
    return code;
  }
};

}  // namespace hawser::detail::hip
