#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <ostream>
#include <span>
#include <stdexcept>
#include <streambuf>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <hawser/hawser.hpp>

#include "frame.hpp"

/// A file or a pipe. Every failure throws, with its name.
class file {
 public:
  static file open_input(const std::string& path) {
    return path == "-" ? file{"standard input", ::dup(STDIN_FILENO)} : file{path, ::open(path.c_str(), O_RDONLY)};
  }

  /// Leaves what is in it, until `replace`. That may only be JSON, lest a slip in the arguments cost a video.
  static file open_trace(const std::string& path) {
    if (std::array<pixel, 1> first{};
        std::filesystem::is_regular_file(path) && open_input(path).read(first) != 0 && first[0] != '{') {
      throw std::runtime_error{path +
                               ": is not a trace, so it is not replaced; the trace's name comes first after --trace"};
    }
    return {path, ::open(path.c_str(), O_WRONLY | O_CREAT, 0666)};
  }

  /// `print(stream)` gives the new contents, in large pieces.
  template <class Print>
  void replace(Print print) {
    struct pieces : std::streambuf {
      explicit pieces(file& target) : to{&target} {}
      std::streamsize xsputn(const char* text, std::streamsize size) override {
        to->write(std::string_view{text, static_cast<std::size_t>(size)});
        return size;
      }
      file* to;
    } sink{*this};
    std::ostream stream{&sink};
    stream.exceptions(std::ios::badbit);
    if (regular()) check(::ftruncate(fd_.get(), 0));
    print(stream);
    close();
  }

  /// Empties the file only after checking that it is not the input under another name.
  static file open_output(const std::string& path, const file& input) {
    file output = path == "-" ? file{"standard output", ::dup(STDOUT_FILENO)}
                              : file{path, ::open(path.c_str(), O_WRONLY | O_CREAT, 0666)};
    const bool same = output.status_.st_dev == input.status_.st_dev && output.status_.st_ino == input.status_.st_ino;
    if (same && !S_ISSOCK(input.status_.st_mode)) output.refuse("is the same file as the input; name another");
    if (path != "-" && output.regular()) output.check(::ftruncate(output.fd_.get(), 0));
    return output;
  }

  /// Returns how many bytes there were: all that were asked for, unless the file ended.
  [[nodiscard]] std::size_t read(std::span<pixel> bytes) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const std::size_t got = check(::read(fd_.get(), bytes.data() + done, bytes.size() - done));
      if (got == 0) break;
      done += got;
    }
    return done;
  }

  /// Returns how many bytes it passed over, which is fewer only at the end of the file.
  [[nodiscard]] std::size_t skip(std::size_t count) {
    if (regular()) {
      const std::size_t end = check(::lseek(fd_.get(), static_cast<off_t>(count), SEEK_CUR));
      check(::fstat(fd_.get(), &status_));
      return count - std::min(count, end - std::min(end, static_cast<std::size_t>(status_.st_size)));
    }
    std::size_t done = 0;
    for (std::size_t got = 1; done != count && got != 0; done += got)
      got = read(std::span{skipped_}.first(std::min(count - done, skipped_.size())));
    return done;
  }

  void write(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) bytes = bytes.subspan(check(::write(fd_.get(), bytes.data(), bytes.size())));
  }

  void write(std::string_view text) const { write(std::as_bytes(std::span{text})); }

  /// Some file systems report a failed write only now.
  void close() { check(::close(fd_.release())); }

  [[noreturn]] void refuse(const std::string& reason) const { throw std::runtime_error{name_ + ": " + reason}; }

 private:
  file(std::string name, int fd) : name_{std::move(name)}, fd_{fd} {
    check(fd);
    // In the place of a standard stream that is closed, it would get the messages.
    if (fd <= STDERR_FILENO) fd_ = hawser::unique_fd{static_cast<int>(check(::fcntl(fd, F_DUPFD, STDERR_FILENO + 1)))};
    check(::fstat(fd_.get(), &status_));
    if (S_ISFIFO(status_.st_mode)) ::fcntl(fd_.get(), F_SETPIPE_SZ, 1 << 20);  // fewer wake-ups, where it is allowed
  }

  [[nodiscard]] bool regular() const { return S_ISREG(status_.st_mode); }

  std::size_t check(ssize_t result) const {  // NOLINT(modernize-use-nodiscard)
    if (result < 0) refuse(std::generic_category().message(errno));
    return static_cast<std::size_t>(result);
  }

  std::string name_;
  hawser::unique_fd fd_;
  struct stat status_{};
  std::vector<pixel> skipped_ = std::vector<pixel>(std::size_t{1} << 18);
};
