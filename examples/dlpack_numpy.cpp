// A library that hands its buffers to NumPy, and works on NumPy's arrays, without a copy. dlpack_numpy.py calls it.
//
//   g++ -std=c++20 -O2 -Iinclude -shared -fPIC examples/dlpack_numpy.cpp -o libdlpack_numpy.so
//   python3 examples/dlpack_numpy.py ./libdlpack_numpy.so

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <utility>

#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>
#include <hawser/interop/dlpack.hpp>

namespace {

struct times_table {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, std::size_t width, float* cells) const {
    cells[(y * width) + x] = static_cast<float>(x * y);
  }
};

struct negate {
  HAWSER_FN void operator()(std::size_t i, float* cells) const { cells[i] = -cells[i]; }
};

}  // namespace

/// Null if it fails. `address` is set to where the kernel wrote.
extern "C" DLManagedTensor* make_table(std::uint16_t rows, std::uint16_t columns, std::uint64_t* address) try {
  const hawser::device<hawser::host_backend> dev;
  const auto cells = hawser::allocate<float>(dev, std::size_t{rows} * columns, hawser::cached);
  hawser::queue q{dev};
  q.launch(hawser::range{columns, rows}, times_table{}, std::size_t{columns}, hawser::out(cells));
  *address = cells.device_address();
  return hawser::export_dlpack<DLManagedTensor>(cells, {rows, columns}).release();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return nullptr;
}

/// Takes the tensor over, whether or not it succeeds.
extern "C" bool negate_in_place(DLManagedTensor* tensor) try {
  hawser::dlpack_ptr<DLManagedTensor> owned{tensor};
  const hawser::device<hawser::host_backend> dev;
  const auto cells = hawser::import_dlpack<float>(dev, std::move(owned), hawser::cached);
  hawser::queue q{dev};
  q.launch(hawser::range{cells.size()}, negate{}, hawser::inout(cells)).wait();
  return true;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return false;
}
