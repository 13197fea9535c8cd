#include <functional>
#include <map>

#include "common.hpp"
#include "topology.hpp"

namespace standin {
namespace {

using tree = std::map<std::string, std::string, std::less<>>;

constexpr u32 first_simd_id = 0x8000'1000;

std::string link(u32 from, u32 to, u32 flags) {
  return join("type 2\nnode_from ", from, "\nnode_to ", to, "\nweight 20\nflags ", flags, "\n");
}

/// A link from the CPU to a GPU is what tells the runtimes that its BAR is large.
void add_cpu(tree& files, const settings& machine) {
  const u32 links = machine.large_bar ? machine.gpus : 0;
  files["nodes/0/gpu_id"] = "0\n";
  files["nodes/0/properties"] = join("cpu_cores_count 2\nsimd_count 0\nmem_banks_count 1\ncaches_count 0\n",
                                     "io_links_count ", links, "\ncpu_core_id_base 0\nmax_engine_clk_ccompute 2000\n");
  files["nodes/0/mem_banks/0/properties"] =
      "heap_type 0\nsize_in_bytes 17179869184\nflags 0\nwidth 64\nmem_clk_max 3200\n";
  for (u32 i = 0; i < links; ++i) files[join("nodes/0/io_links/", i, "/properties")] = link(0, i + 1, 3);
}

void add_gpu(tree& files, const settings& machine, u32 index) {
  const std::string node = join("nodes/", index + 1, "/");
  const u32 simd_id = first_simd_id + (index * 0x1000);
  files[node + "gpu_id"] = join(first_gpu_id + index, "\n");
  files[node + "properties"] = join(
      "cpu_cores_count 0\nsimd_count 16\nmem_banks_count 1\ncaches_count 2\nio_links_count 1\ncpu_core_id_base 0\n"
      "max_waves_per_simd 8\nlds_size_in_kb 64\ngds_size_in_kb 0\nnum_gws 0\nwave_front_size 64\narray_count 1\n"
      "simd_arrays_per_engine 1\ncu_per_simd_array 4\nsimd_per_cu 4\nmax_slots_scratch_cu 32\n"
      "gfx_target_version 90010\nvendor_id 4098\ndevice_id 29711\ndomain 0\nhive_id 0\nnum_sdma_engines 2\n"
      "num_sdma_xgmi_engines 0\nnum_sdma_queues_per_engine 8\nnum_cp_queues 24\nmax_engine_clk_fcompute 1700\n"
      "local_mem_size 0\nfw_version 78\ncapability 8192\ndebug_prop 0\nsdma_fw_version 8\nnum_xcc 1\n"
      "max_engine_clk_ccompute 2000\nsimd_id_base ",
      simd_id, "\nlocation_id ", (3 + index) << 8U, "\ndrm_render_minor ", 128 + index,
      // Many cards have no serial number, so all but the first go without.
      "\nunique_id ", index == 0 ? first_gpu_id : 0, "\n");
  files[node + "mem_banks/0/properties"] = join("heap_type ", machine.large_bar ? 1 : 2, "\nsize_in_bytes ", vram_size,
                                                "\nflags 0\nwidth 4096\nmem_clk_max 1600\n");
  files[node + "io_links/0/properties"] = link(index + 1, 0, 1);
  files[node + "caches/0/properties"] =
      join("processor_id_low ", simd_id, "\nlevel 1\nsize 16\ncache_line_size 64\ntype 9\n");
  files[node + "caches/1/properties"] =
      join("processor_id_low ", simd_id, "\nlevel 2\nsize 8192\ncache_line_size 128\ntype 9\n");
}

}  // namespace

std::optional<std::string> topology_file(std::string_view path) {
  const settings& machine = settings::get();
  tree files{{"generation_id", "1\n"}, {"system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0\n"}};
  add_cpu(files, machine);
  for (u32 index = 0; index < machine.gpus; ++index) add_gpu(files, machine, index);
  const auto found = files.find(path);
  return found != files.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace standin
