// An input tensor for a DPU, cached unless BUFFER_OBJECT_CACHE=0, as in Vitis AI. DEBUG_BUFFER_OBJECT=1 logs each sync.
//
//   aarch64-linux-gnu-g++ -std=c++20 -O2 -Iinclude examples/dpu_input.cpp -o dpu_input
//
// The kind and the log are types, so each variable is read once and the rest is the same code for all four.

#include <cinttypes>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/backend/dpu.hpp>
#include <hawser/hawser.hpp>

namespace {

constexpr std::size_t row = std::size_t{224} * 3;
constexpr std::size_t image = 224 * row;
constexpr std::size_t batch = 3;

bool is_on(const char* variable, bool if_unset) {
  const char* const text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): there are no threads yet
  const std::string_view value = text != nullptr ? text : "";
  if (value.empty()) return if_unset;
  if (value != "0" && value != "1") throw std::invalid_argument{std::string{variable} + " must be 0 or 1"};
  return value == "1";
}

/// Stands for a decoded picture, quantised for the model.
std::vector<std::int8_t> picture(std::size_t number) {
  std::vector<std::int8_t> pixels(image);
  for (std::size_t i = 0; i < image; ++i) pixels[i] = static_cast<std::int8_t>((i % row) + number);
  return pixels;
}

template <class Backend, class Kind>
void prepare_input(Kind kind) {
  const hawser::device<Backend> dev;
  const auto input = hawser::allocate<std::int8_t>(dev, batch * image, kind);
  std::printf("%s: %zu bytes of %s memory\n", dev.name().c_str(), input.capacity_bytes(),
              std::string{Kind::name}.c_str());

  for (std::size_t i = 0; i < batch; ++i) {
    // Cached, this syncs the one image. Uncached, it makes only the accesses that such memory allows.
    input.copy_from_host(picture(i), i * image);
    std::printf("image %zu is at physical address 0x%" PRIx64 "\n", i, input.physical_address(i * image));
  }

  // Here the addresses go to the DPU's registers.

  std::vector<std::int8_t> last(image);
  input.copy_to_host(last, (batch - 1) * image);
  if (last != picture(batch - 1)) throw std::runtime_error{"the buffer does not hold what was written"};
}

template <class Backend>
void prepare_input() {
  if (is_on("BUFFER_OBJECT_CACHE", true)) {
    prepare_input<Backend>(hawser::cached);
  } else {
    prepare_input<Backend>(hawser::uncached);
  }
}

}  // namespace

int main() try {
  if (is_on("DEBUG_BUFFER_OBJECT", false)) {
    prepare_input<hawser::logged<hawser::dpu_backend>>();
  } else {
    prepare_input<hawser::dpu_backend>();
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "dpu_input: %s\n", failure.what());
  return 1;
}
