// The tests' kernels.

#include "../../examples/hsa_launch.hip"
#include "kernels.hpp"

/// Asks the host to run the function with this number, and waits until it has.
extern "C" __global__ void call_host(unsigned* mailbox, unsigned number) {
  for (unsigned empty = 0;
       !__atomic_compare_exchange_n(mailbox, &empty, number, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);)
    empty = 0;
  while (__atomic_load_n(mailbox, __ATOMIC_SEQ_CST) == number) {
  }
}

extern "C" __global__ void append(int* list, int value) { list[++list[0]] = value; }

/// Writes its word, or only reads it.
extern "C" __global__ void touch(int* word, unsigned long writes) {
  if (writes != 0) *word = 1;
  if (writes == 0 && *word == -1) __builtin_trap();
}

extern "C" __global__ void mix(char tiny, double wide, padded pair, short narrow, double* out) {
  const double values[] = {double(tiny), wide, double(pair.first), pair.second, double(narrow)};
  for (int i = 0; i < 5; ++i) out[i] = values[i];
}

extern "C" __global__ void take_bulk(bulk values, int* out) { *out = values.items[0] + values.items[bulk::size - 1]; }

/// Each thread writes its place in the grid, x changing fastest.
extern "C" __global__ void number_threads(int* out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  const unsigned place = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
  out[place] = int(place);
}

/// Has 256 bytes of shared memory of its own, and needs an `int` more for each thread.
extern "C" __global__ __launch_bounds__(64) void reverse(int* values) {
  __shared__ int fixed[64];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  dynamic[blockDim.x - 1 - threadIdx.x] = fixed[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = dynamic[threadIdx.x];
}

extern "C" __global__ void copy_hidden(unsigned char* out, unsigned long size) {
  const auto* hidden = (const unsigned char*)__builtin_amdgcn_implicitarg_ptr();
  for (unsigned long i = 0; i < size; ++i) out[i] = hidden[i];
}

// These give the file a mangled name, data and a relocation.
__device__ int global_value = 5;
__device__ int* global_pointer = &global_value;
__global__ void read_global(int* out) { *out = *global_pointer; }
