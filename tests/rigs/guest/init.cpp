// The guest's first process. It loads the stand-in drivers, runs the program, reports its status and turns the machine
// off. `run` puts what it needs in /rig, where each list is strings that end in a zero.

#include <fcntl.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int rig_failed = 125;
constexpr int cannot_run = 126;

/// Ends in a null pointer, and is never freed.
std::vector<char*> read_list(const char* path) {
  std::vector<char*> all;
  std::FILE* const file = std::fopen(path, "re");
  std::size_t room = 0;
  for (char* next = nullptr; file != nullptr && ::getdelim(&next, &room, 0, file) > 0; next = nullptr)
    all.push_back(next);
  if (file != nullptr) std::fclose(file);
  all.push_back(nullptr);
  return all;
}

bool mount_at(const char* path, const char* type) {
  ::mkdir(path, 0755);
  return ::mount(type, path, type, 0, nullptr) == 0;
}

/// Output reaches the host as it was written, and input is empty.
void connect_console() {
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  const int console = ::open("/dev/console", O_WRONLY | O_CLOEXEC);
  ::dup2(console, STDOUT_FILENO);
  ::dup2(console, STDERR_FILENO);
  termios settings{};
  ::tcgetattr(console, &settings);
  settings.c_oflag = 0;
  ::tcsetattr(console, TCSANOW, &settings);
}

/// Makes the edu device /dev/uio0.
bool bind_edu() {
  std::FILE* const driver = std::fopen("/sys/bus/pci/drivers/uio_pci_generic/new_id", "we");
  return driver != nullptr && std::fputs("1234 11e8", driver) >= 0 && std::fclose(driver) == 0;
}

bool set_up() {
  if (!mount_at("/dev", "devtmpfs")) return false;
  connect_console();
  return mount_at("/proc", "proc") && mount_at("/sys", "sysfs") && mount_at("/sys/kernel/debug", "debugfs") &&
         mount_at("/tmp", "tmpfs") && ::chdir("/work") == 0 && bind_edu() &&
         ::syscall(SYS_finit_module, ::open("/rig/standin.ko", O_RDONLY | O_CLOEXEC), read_list("/rig/parameters")[0],
                   0) == 0;
}

/// As a shell would give it.
int run_program() {
  const pid_t program = ::fork();
  if (program == 0) {
    const std::vector<char*> arguments = read_list("/rig/arguments");
    ::execve(arguments[0], arguments.data(), read_list("/rig/environment").data());
    std::perror("The guest runs only static programs for Arm, and cannot run this one");
    ::_exit(cannot_run);
  }
  int status = 0;
  for (pid_t ended = 0; ended != program;) {
    if (ended = ::wait(&status); ended < 0) return rig_failed;
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/// Whether the kernel has had an oops, found a bad page or given a warning. It prints the log if so.
bool kernel_complained() {
  constexpr long complaints = (1 << 5) | (1 << 7) | (1 << 9);
  if ((std::strtol(read_list("/proc/sys/kernel/tainted")[0], nullptr, 10) & complaints) == 0) return false;
  constexpr int read_all = 3;
  std::vector<char> log(1 << 17);
  ::klogctl(read_all, log.data(), static_cast<int>(log.size()) - 1);
  std::printf("%sThe guest's kernel complained; see above.\n", log.data());
  return true;
}

}  // namespace

int main() {
  int status = rig_failed;
  if (!set_up()) {
    std::perror("The guest could not start");
  } else if (status = run_program(); kernel_complained()) {
    status = rig_failed;
  }
  static_cast<void>(::write(::open("/proc/sys/kernel/printk", O_WRONLY), "0", 1));  // or the kernel would say goodbye
  std::printf("\036status %d", status);
  std::fflush(stdout);
  ::tcdrain(STDOUT_FILENO);
  ::reboot(RB_POWER_OFF);
}
