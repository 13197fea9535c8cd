#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <hawser/backend/cuda/driver.hpp>
#include <hawser/backend/gpu/api.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::cuda {

/// CUDA as a `gpu::vendor_api`.
struct [[gnu::visibility("default")]] api {
  using status = cudaError_t;
  using stream = cudaStream_t;
  using event = cudaEvent_t;
  using ipc_handle = cudaIpcMemHandle_t;
  using graph = cudaGraph_t;
  using executable = cudaGraphExec_t;
  using capture_mode = cudaStreamCaptureMode;
  using selection = CUcontext;

  static constexpr status success = cudaSuccess;
  static constexpr status not_ready = cudaErrorNotReady;
  static constexpr status no_memory = cudaErrorMemoryAllocation;
  static constexpr status not_supported = cudaErrorNotSupported;
  static constexpr capture_mode relaxed = cudaStreamCaptureModeRelaxed;
  static constexpr bool managed_is_host = false;
  static constexpr const char* dma_buf_needs = "NVIDIA's open kernel modules, and a GPU with GPUDirect RDMA";
  static constexpr std::size_t ipc_granule = std::size_t{2} << 20;  ///< A handle exposes all of such a block.
  static constexpr priority lowest_priority = priority::normal;

  static std::string text_of(status code) { return concat(::cudaGetErrorName(code), ", ", ::cudaGetErrorString(code)); }
  static status peek_error() noexcept { return ::cudaPeekAtLastError(); }
  static void clear_error() noexcept { static_cast<void>(::cudaGetLastError()); }

  static status count_devices(int& count) noexcept { return ::cudaGetDeviceCount(&count); }
  static status get_device(int& ordinal) noexcept { return ::cudaGetDevice(&ordinal); }
  static status set_device(int ordinal) noexcept { return ::cudaSetDevice(ordinal); }

  /// Returns whether it has changed the thread's context. It goes through the driver, which can give a thread back the
  /// lack of one. The runtime could only set device 0 again, and that would open it.
  static bool select(int ordinal, selection& previous) noexcept {
    static const driver_call<decltype(::cuCtxGetCurrent)> get_context{"cuCtxGetCurrent"};
    int current = -1;
    if (get_context(&previous) != success) return false;
    if (previous != nullptr && get_device(current) == success && current == ordinal) return false;
    restore(primary_context(ordinal));
    return true;
  }
  static void restore(selection previous) noexcept {
    static const driver_call<decltype(::cuCtxSetCurrent)> set_context{"cuCtxSetCurrent"};
    static_cast<void>(set_context(previous));
  }

  static status describe(gpu::card& facts, int ordinal) {
    cudaDeviceProp found{};
    if (const status code = ::cudaGetDeviceProperties(&found, ordinal); code != success) return code;
    facts = gpu::card_from(found, found.sharedMemPerBlockOptin);
    facts.uuid = text_of(found.uuid);
    facts.most_threads_in_grid = UINT64_MAX;
    return success;
  }

  /// As nvidia-smi spells it.
  static std::string text_of(const cudaUUID_t& uuid) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "GPU";
    for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
      const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
      if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
      text += {digits[byte / 16U], digits[byte % 16U]};
    }
    return text;
  }

  static status measure_memory(std::size_t& free, std::size_t& total) noexcept {
    return ::cudaMemGetInfo(&free, &total);
  }

  static status enable_peer(int peer) noexcept {
    const status code = ::cudaDeviceEnablePeerAccess(peer, 0);
    return code == cudaErrorPeerAccessAlreadyEnabled ? (clear_error(), success) : code;
  }

  static status allocate(void*& block, std::size_t size, cached_t /*kind*/) noexcept {
    return ::cudaHostAlloc(&block, size, cudaHostAllocPortable | cudaHostAllocMapped);
  }
  static status allocate(void*& block, std::size_t size, uncached_t /*kind*/) noexcept {
    return ::cudaHostAlloc(&block, size, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined);
  }
  static status allocate(void*& block, std::size_t size, device_local_t /*kind*/) noexcept {
    return ::cudaMalloc(&block, size);
  }
  static status allocate(void*& block, std::size_t size, managed_t /*kind*/) noexcept {
    return ::cudaMallocManaged(&block, size, cudaMemAttachGlobal);
  }
  static status free_host(void* block) noexcept { return ::cudaFreeHost(block); }
  static status free_device(void* block) noexcept { return ::cudaFree(block); }

  static status pin(void* start, std::size_t size) noexcept {
    return ::cudaHostRegister(start, size, cudaHostRegisterPortable | cudaHostRegisterMapped);
  }
  static status unpin(void* start) noexcept { return ::cudaHostUnregister(start); }
  static status device_pointer(void*& alias, void* pinned) noexcept {
    return ::cudaHostGetDevicePointer(&alias, pinned, 0);
  }

  static gpu::location locate(const void* pointer) noexcept {
    cudaPointerAttributes found{};
    if (::cudaPointerGetAttributes(&found, pointer) != success) return clear_error(), gpu::location{};
    if (found.type == cudaMemoryTypeManaged) return {gpu::residence::managed};
    if (found.type == cudaMemoryTypeDevice) return {gpu::residence::device, found.device};
    return {found.type == cudaMemoryTypeHost ? gpu::residence::pinned : gpu::residence::unknown};
  }

  static status export_handle(ipc_handle& handle, void* block) noexcept {
    return ::cudaIpcGetMemHandle(&handle, block);
  }
  static status open_handle(void*& block, const ipc_handle& handle) noexcept {
    return ::cudaIpcOpenMemHandle(&block, handle, cudaIpcMemLazyEnablePeerAccess);
  }
  static status close_handle(void* block) noexcept { return ::cudaIpcCloseMemHandle(block); }

  /// The driver takes whole pages.
  static status export_dma_buf(unique_fd& file, std::size_t& offset, void* start, std::size_t size) noexcept {
    static const driver_call<decltype(::cuMemGetHandleForAddressRange)> call{"cuMemGetHandleForAddressRange"};
    int fd = -1;
    offset = address_of(start) % page_size();
    const status code = call(&fd, address_of(start) - offset, round_up(offset + size, page_size()),
                             CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0ULL);
    if (code != success) return code;
    file = adopt_descriptor(fd);
    ::fcntl(file.get(), F_SETFD, FD_CLOEXEC);
    return success;
  }

  /// Only Jetson Thor and later can. The driver keeps the descriptor that it is given.
  static status import_dma_buf([[maybe_unused]] void*& external, [[maybe_unused]] int fd,
                               [[maybe_unused]] std::size_t size) noexcept {
#if CUDA_VERSION >= 13000
    static const driver_call<decltype(::cuImportExternalMemory)> call{"cuImportExternalMemory"};
    unique_fd given{::fcntl(fd, F_DUPFD_CLOEXEC, first_descriptor)};
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC source{};
    source.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD;
    source.handle.fd = given.get();
    source.size = size;
    CUexternalMemory made = nullptr;
    if (call(&made, &source) == success) {
      static_cast<void>(given.release());
      external = made;
      return success;
    }
#endif
    return not_supported;
  }
  static status map_import(void*& start, void* external, std::size_t size) noexcept {
    cudaExternalMemoryBufferDesc part{};
    part.size = size;
    return ::cudaExternalMemoryGetMappedBuffer(&start, static_cast<cudaExternalMemory_t>(external), &part);
  }
  static status unmap_import(void* start) noexcept { return ::cudaFree(start); }
  static status close_import(void* external) noexcept {
    return ::cudaDestroyExternalMemory(static_cast<cudaExternalMemory_t>(external));
  }

  static status create_stream(stream& made, gpu::stream_style style) noexcept {
    return ::cudaStreamCreateWithPriority(&made, style.is_independent ? cudaStreamNonBlocking : cudaStreamDefault,
                                          -static_cast<int>(style.urgency));
  }
  static status destroy_stream(stream target) noexcept { return ::cudaStreamDestroy(target); }
  static status synchronize(stream target) noexcept { return ::cudaStreamSynchronize(target); }
  static status query_stream(stream target) noexcept { return ::cudaStreamQuery(target); }
  static status device_of(int& ordinal, stream target) noexcept { return ::cudaStreamGetDevice(target, &ordinal); }

  static bool is_per_thread(stream target) noexcept {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (target == nullptr) return true;
#endif
    return target == cudaStreamPerThread;
  }

  static status is_captured(bool& answer, stream target) noexcept {
    cudaStreamCaptureStatus found = cudaStreamCaptureStatusNone;
    const status code = ::cudaStreamIsCapturing(target, &found);
    answer = found != cudaStreamCaptureStatusNone;
    return code;
  }
  static status swap_capture_mode(capture_mode& mode) noexcept { return ::cudaThreadExchangeStreamCaptureMode(&mode); }

  static status begin_capture(stream target) noexcept { return ::cudaStreamBeginCapture(target, relaxed); }
  static status end_capture(graph& made, stream target) noexcept { return ::cudaStreamEndCapture(target, &made); }
  static status instantiate(executable& made, graph source) noexcept {
    return ::cudaGraphInstantiate(&made, source, 0);
  }
  static status launch_graph(executable ready, stream target) noexcept { return ::cudaGraphLaunch(ready, target); }
  static status destroy_executable(executable old) noexcept { return ::cudaGraphExecDestroy(old); }
  static status destroy_graph(graph old) noexcept { return ::cudaGraphDestroy(old); }

  static status create_event(event& made, bool timed) noexcept {
    return ::cudaEventCreateWithFlags(&made, timed ? cudaEventDefault : cudaEventDisableTiming);
  }
  static status destroy_event(event target) noexcept { return ::cudaEventDestroy(target); }
  static status record(event target, stream source) noexcept { return ::cudaEventRecord(target, source); }
  static status query(event target) noexcept { return ::cudaEventQuery(target); }
  static status wait(stream target, event source) noexcept { return ::cudaStreamWaitEvent(target, source, 0); }
  static status elapsed(float& milliseconds, event first, event second) noexcept {
    return ::cudaEventElapsedTime(&milliseconds, first, second);
  }

  static status copy(void* to, const void* from, std::size_t size, stream target) noexcept {
    return ::cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, target);
  }
  static status copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                          std::size_t rows, stream target) noexcept {
    return ::cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, rows, cudaMemcpyDefault, target);
  }
  static status fill(void* to, std::uint8_t value, std::size_t count, stream target) noexcept {
    return ::cudaMemsetAsync(to, value, count, target);
  }
  static status fill(void* to, std::uint16_t value, std::size_t count, stream target) noexcept {
    static const driver_call<decltype(::cuMemsetD16Async)> call{"cuMemsetD16Async"};
    return call(address_of(to), value, count, target);
  }
  static status fill(void* to, std::uint32_t value, std::size_t count, stream target) noexcept {
    static const driver_call<decltype(::cuMemsetD32Async)> call{"cuMemsetD32Async"};
    return call(address_of(to), value, count, target);
  }

  /// Loads a kernel, unless that is done, and finds how much shared memory it declares.
  static status load(std::size_t& shared_bytes, const void* entry) noexcept {
    cudaFuncAttributes found{};
    const status code = ::cudaFuncGetAttributes(&found, entry);
    shared_bytes = found.sharedSizeBytes;
    return code;
  }

  /// Raises a kernel's limit on dynamic shared memory, which starts at 48 KiB in all.
  static status allow_shared(const void* entry, std::size_t needed, std::size_t most_dynamic) noexcept {
    if (needed <= gpu::shared_without_asking) return success;
    return ::cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(most_dynamic));
  }

  static status launch(const gpu::dispatch& work, stream target) noexcept {
    return ::cudaLaunchKernel(work.entry, {work.blocks[0], work.blocks[1], work.blocks[2]},
                              {work.threads[0], work.threads[1], work.threads[2]}, work.arguments, work.shared_bytes,
                              target);
  }
};

}  // namespace hawser::detail::cuda
