#include "store/whole_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <memory>
#include <random>
#include <sstream>
#include <system_error>
#include <thread>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// A draft that is still in the way after two seconds belongs to a process that was killed.
constexpr std::chrono::milliseconds pause_for_other_draft{10};
constexpr int turns_for_other_draft = 200;

[[noreturn]] void fail() { throw std::system_error(errno, std::generic_category()); }

}  // namespace

Draft::Draft(const std::filesystem::path& beside, std::string_view bytes)
    : name_(beside.parent_path() / fmt::format(".telescope-{:08x}.tmp", std::random_device()())) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(name_.c_str(), "wxe"), std::fclose);
  if (!file) fail();
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0) {
    return;
  }
  const int cause = errno;
  unlink(name_.c_str());
  throw std::system_error(cause, std::generic_category());
}

Draft::~Draft() {
  if (!name_.empty()) unlink(name_.c_str());
}

bool Draft::publish(const std::filesystem::path& path, bool replace) {
  if (struct stat old{}; replace && stat(path.c_str(), &old) == 0) chmod(name_.c_str(), old.st_mode & 0777);
  if (renameat2(AT_FDCWD, name_.c_str(), AT_FDCWD, path.c_str(), replace ? 0 : RENAME_NOREPLACE) == 0)
    return true;
  // NFS and Lustre lack that flag, but a new link is just as exclusive.
  if (errno == EINVAL && !replace && link(name_.c_str(), path.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  fail();
}

// Only one draft at a time can have the name `next`, and publishing it frees that name in the same step.
bool Draft::publish_if(const std::filesystem::path& path, const std::function<bool()>& may_replace) {
  const std::string next = path.parent_path() / fmt::format(".{}.next", path.filename().string());
  for (int turn = 1; !publish(next, false); ++turn) {
    std::this_thread::sleep_for(pause_for_other_draft);
    if (turn % turns_for_other_draft == 0 && unlink(next.c_str()) != 0 && errno != ENOENT) fail();
  }
  unlink(name_.c_str());  // where `publish` made a link
  name_ = next;
  if (!may_replace()) return false;
  publish(path, true);
  name_.clear();
  return true;
}

std::unique_ptr<WriteLock> WriteLock::try_for(const std::filesystem::path& path) {
  const std::string name = path.parent_path() / fmt::format(".{}.lock", path.filename().string());
  for (;;) {
    const int descriptor = open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) fail();
    // A file system without locks gives another error; `Draft::publish_if` keeps runs apart there.
    const bool held = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat status {};
    const bool removed_meanwhile = fstat(descriptor, &status) == 0 && status.st_nlink == 0;
    if (!held && !removed_meanwhile) return std::make_unique<WriteLock>(name, descriptor);
    close(descriptor);
    if (held) return nullptr;
  }
}

WriteLock::~WriteLock() {
  unlink(name_.c_str());
  close(descriptor_);
}

std::string last_bytes(const std::filesystem::path& path, std::size_t count) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return "";
  const auto size = std::min<std::streamoff>(file.tellg(), static_cast<std::streamoff>(count));
  std::string bytes(static_cast<std::size_t>(size), '\0');
  file.seekg(-size, std::ios::end).read(bytes.data(), size);
  return bytes;
}

std::string read_whole_file(const std::filesystem::path& path, const std::string& what) {
  std::ifstream file(path, std::ios::binary);
  const int cause = !file ? errno : std::filesystem::is_directory(path) ? EISDIR : 0;
  if (cause != 0) throw InputError(fmt::format("{}: {}", what, std::generic_category().message(cause)));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

}  // namespace telescope
