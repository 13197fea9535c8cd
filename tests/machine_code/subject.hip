// subject NAME: a HIP program that runs one kernel and prints what it wrote. programs.py says what each must lead to.

#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstring>

#include "on_device.hpp"

// NOLINTBEGIN(readability-static-accessed-through-instance, misc-use-anonymous-namespace,
// readability-non-const-parameter)
template <bool HasBarrier>
static __global__ void count_neighbours(int* out) {
  __shared__ int marks[256];
  marks[threadIdx.x] = 1;
  if (HasBarrier) __syncthreads();
  if (static_cast<volatile int*>(marks)[255 - threadIdx.x] == 1) atomicAdd(out, 1);
}

static __global__ void sign_in(int* out) {
  if (threadIdx.x == 0) out[atomicAdd(&out[16], 1)] = static_cast<int>(blockIdx.x);
}

static __global__ void say(int* /*out*/) {
  if (threadIdx.x == 70 && blockIdx.x == 3) printf("%s %d says %.1f\n", "thread", static_cast<int>(threadIdx.x), 2.5);
}

static __global__ void insist(int* out) { assert(threadIdx.x + blockIdx.x != 0 || *out == 1); }

static __global__ void overrun_shared(int* out) {
  __shared__ int values[256];
  values[threadIdx.x + *out + 1] = 1;
  __syncthreads();
  out[1] = values[threadIdx.x];
}

static __global__ void overrun_stack(int* out) {
  volatile int values[8];
  values[*out + 100'000] = 1;
  out[1] = values[0];
}

static __global__ void use_bad_pointer(int* out) {
  *reinterpret_cast<int*>(0x1000L + *out) = 1;  // NOLINT(performance-no-int-to-ptr)
}

static __global__ void use_instruction(int* /*out*/) { asm volatile("v_cubeid_f32 v0, v0, v0, v0" ::: "v0"); }
static __global__ void use_modifier(int* /*out*/) { asm volatile("v_add_f32 v0, v0, v0 mul:2" ::: "v0"); }
// NOLINTEND(readability-static-accessed-through-instance, misc-use-anonymous-namespace,
// readability-non-const-parameter)

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*kernel)(int*);
  } kernels[]{{"barrier", count_neighbours<true>},
              {"no_barrier", count_neighbours<false>},
              {"order", sign_in},
              {"printf", say},
              {"assert", insist},
              {"shared", overrun_shared},
              {"stack", overrun_stack},
              {"pointer", use_bad_pointer},
              {"instruction", use_instruction},
              {"modifier", use_modifier}};
  for (const auto& [name, kernel] : kernels) {
    if (argc != 2 || std::strcmp(argv[1], name) != 0) continue;
    const on_device<int> out{17};
    int* argument = out.get();
    void* arguments = static_cast<void*>(&argument);
    must(hipLaunchKernel(reinterpret_cast<const void*>(kernel), dim3{16}, dim3{256}, &arguments, 0, nullptr));
    must(hipDeviceSynchronize());
    for (const int each : out.contents()) std::printf("%d ", each);
    return 0;
  }
  return 2;
}
