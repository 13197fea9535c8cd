#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/image.hpp>
#include <hawser/base/detail/text.hpp>

namespace hawser::detail::hsa {

/// A target without its triple: `gfx90a:xnack-`.
[[nodiscard]] inline std::string_view processor_of(std::string_view target) noexcept {
  const std::size_t found = target.find("gfx");
  return found == std::string_view::npos ? std::string_view{} : target.substr(found);
}

/// Whether code for one target runs on another: the chips are the same, and so is each feature that the code names.
[[nodiscard]] inline bool runs_on(std::string_view code, std::string_view chip) {
  const std::string features = concat(":", processor_of(chip), ":");
  const std::string wanted = concat(processor_of(code), ":");
  for (std::size_t start = 0, end = 0; start < wanted.size(); start = end + 1) {
    end = wanted.find(':', start);
    if (features.find(concat(":", wanted.substr(start, end - start), ":")) == std::string::npos) return false;
  }
  return true;
}

/// The index of the one among `targets` that suits the GPU best.
[[nodiscard]] inline std::size_t choose_target(const image& file, const std::vector<std::string_view>& targets,
                                               const gpu& home) {
  for (const std::string& chip : home.targets) {
    const auto found = std::ranges::find_if(targets, [&chip](std::string_view each) { return runs_on(each, chip); });
    if (found != targets.end()) return static_cast<std::size_t>(found - targets.begin());
  }
  std::string offered;
  for (const std::string_view each : targets)
    offered += concat(offered.empty() ? "" : ", ", printable(processor_of(each)));
  const std::string_view own = processor_of(home.targets.at(0));
  file.refuse("is for the wrong architecture: it has code for ", offered.empty() ? "no GPU" : offered, ", and GPU ",
              home.ordinal, " is ", own, "; build it with --offload-arch=", own.substr(0, own.find(':')));
}

/// The GPU's code object out of a bundle that Clang or hipcc wrote. Anything else is returned as it is.
[[nodiscard]] inline image unbundle(const image& file, const gpu& home) {
  constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
  if (file.text().starts_with("CCOB")) file.refuse("is a compressed bundle; build it without --offload-compress");
  if (!file.text().starts_with(magic)) return file;

  struct entry_head {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t name_size;
  };
  std::vector<std::string_view> targets;
  std::vector<image> objects;
  std::uint64_t position = magic.size() + sizeof(std::uint64_t);
  for (auto left = file.read<std::uint64_t>(magic.size(), "its list"); left != 0; --left) {
    const auto entry = file.read<entry_head>(position, "its list");
    const std::string_view name = file.part(position + sizeof entry, entry.name_size, "its list").text();
    position += sizeof entry + name.size();
    if (name.find("-amdgcn-") == std::string_view::npos) continue;
    targets.push_back(name);
    objects.push_back(file.part(entry.offset, entry.size, "a code object in it"));
  }
  return objects[choose_target(file, targets, home)];
}

}  // namespace hawser::detail::hsa
