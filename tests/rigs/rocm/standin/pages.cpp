#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "pages.hpp"

namespace standin {
namespace {

struct stat status_of(int file) {
  struct stat status{};
  ::fstat(file, &status);
  return status;
}

}  // namespace

std::shared_ptr<pages> pages::make(u64 size, u32 gpu_id, u32 flags) {
  const int file = ::memfd_create(join("rocm-rig ", gpu_id, " ", flags).c_str(), MFD_CLOEXEC);
  if (file >= 0 && ::ftruncate(file, static_cast<off_t>(size)) != 0) {
    ::close(file);
    return nullptr;
  }
  return adopt(file);
}

std::shared_ptr<pages> pages::from_dma_buf(int file) { return adopt(::fcntl(file, F_DUPFD_CLOEXEC, 0)); }

std::shared_ptr<pages> pages::from_token(const token& source) {
  const std::string path = join("/proc/", source[0], "/fd/", source[1]);
  // The exporter may have freed the buffer and used the descriptor's number again.
  if (struct stat status{}; ::stat(path.c_str(), &status) != 0 || static_cast<u32>(status.st_ino) != source[2]) {
    return nullptr;
  }
  return adopt(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

pages::~pages() {
  if (data != nullptr) ::munmap(data, size);
  if (fd >= 0) ::close(fd);
}

pages::token pages::make_token(u32 runtime_flags) const {
  return {static_cast<u32>(::getpid()), static_cast<u32>(fd), static_cast<u32>(status_of(fd).st_ino), runtime_flags};
}

int pages::make_dma_buf() const { return ::fcntl(fd, F_DUPFD_CLOEXEC, 0); }

std::shared_ptr<pages> pages::adopt(int file) {
  auto made = std::make_shared<pages>();
  made->fd = file;
  made->size = static_cast<u64>(status_of(file).st_size);

  std::error_code ignored;
  std::istringstream name{std::filesystem::read_symlink(join("/proc/self/fd/", file), ignored).string()};
  if (std::string label; !(name >> label >> made->gpu_id >> made->flags) || label != "/memfd:rocm-rig") return nullptr;

  void* const start = ::mmap(nullptr, made->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) return nullptr;
  made->data = static_cast<std::byte*>(start);
  return made;
}

}  // namespace standin
