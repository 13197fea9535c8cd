#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

inline void must(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error{hipGetErrorName(status)};
}

/// An array in the GPU's memory.
template <class T>
class on_device {
 public:
  /// Its bytes are 0.
  explicit on_device(std::size_t count) : count_{count} {
    void* block = nullptr;
    must(hipMalloc(&block, count * sizeof(T)));
    block_.reset(block);
    must(hipMemset(block, 0, count * sizeof(T)));
  }

  explicit on_device(const std::vector<T>& values) : on_device{values.size()} {
    must(hipMemcpy(get(), values.data(), count_ * sizeof(T), hipMemcpyHostToDevice));
  }

  [[nodiscard]] T* get() const { return static_cast<T*>(block_.get()); }

  [[nodiscard]] std::vector<T> contents() const {
    must(hipGetLastError());
    std::vector<T> values(count_);
    must(hipMemcpy(values.data(), get(), count_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t count_;
  std::unique_ptr<void, hipError_t (*)(void*)> block_{nullptr, hipFree};
};
