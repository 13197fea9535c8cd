// The kernel that hsa_launch.cpp loads.
//
//   hipcc --genco --offload-arch=gfx90a examples/hsa_launch.hip -o scale.co

#include <hip/hip_runtime.h>

extern "C" __global__ void scale(float* values, float factor, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}
