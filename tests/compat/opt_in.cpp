// The headers that need other libraries.

#include <hawser/interop/dlpack.hpp>
#include <hawser/interop/mpi.hpp>
#include <hawser/monitor/papi_source.hpp>

#include "common.hpp"

namespace compat {
namespace {

static_assert(dlpack_tensor<DLManagedTensor> && dlpack_element<int> && dlpack_memory<host, cached_t>);

TEST_CASE("DLPack, PAPI and MPI") {
  const device<host> dev;
  const ints b = allocate<int>(dev, 6, cached);
  dlpack_ptr<DLManagedTensor> matrix = export_dlpack<DLManagedTensor>(b, {2, 3});
  CHECK(import_dlpack<int>(dev, std::move(matrix), cached).data() == b.data());
  CHECK(dlpack_ptr<> { export_dlpack(b) } -> dl_tensor.ndim == 1);
  CHECK((papi_source{}.native().size() == 2 && papi_source{{counter::task_clock}}.native().size() == 1));
  CHECK(code_of([] { return mpi::reduce(monitor<papi_source>{}, "total", MPI_COMM_WORLD); }) == errc::invalid_argument);
}

}  // namespace
}  // namespace compat
