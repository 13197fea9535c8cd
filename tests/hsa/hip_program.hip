// A HIP program that knows nothing of Hawser. It launches as many kernels as its argument says, faster than they run.

#include <cstdlib>
#include <vector>

#include "../../examples/hsa_launch.hip"

int main(int, char** argv) {
  constexpr unsigned count = 7 * 256;
  std::vector<float> values(count, 3.0F);
  float* on_gpu = nullptr;
  if (hipMalloc(&on_gpu, sizeof(float) * count) != hipSuccess) return 3;
  if (hipMemcpy(on_gpu, values.data(), sizeof(float) * count, hipMemcpyHostToDevice) != hipSuccess) return 4;
  const int launches = std::atoi(argv[1]);
  for (int i = 0; i < launches; ++i) scale<<<count / 256, 256>>>(on_gpu, -1.0F, count);
  if (hipMemcpy(values.data(), on_gpu, sizeof(float) * count, hipMemcpyDeviceToHost) != hipSuccess) return 5;
  return values == std::vector<float>(count, launches % 2 == 0 ? 3.0F : -3.0F) ? 0 : 1;
}
