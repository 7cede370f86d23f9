#include "simulation/faulty_disk.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>

namespace ztune::simulation {
namespace {

FaultInjector* active_injector = nullptr;

bool should_fail(bool needs_space) {
    if (active_injector->crashes_here("crash in a write", 0.002)) {
        errno = EIO;
        return true;
    }
    errno = ENOSPC;
    return needs_space && active_injector->injects("full disk", 0.0005);
}

ssize_t faulty_pwrite(int file, const void* bytes, std::size_t size, off_t offset) {
    return should_fail(true) ? -1 : ::pwrite(file, bytes, size, offset);
}

ssize_t faulty_write(int file, const void* bytes, std::size_t size) {
    return should_fail(true) ? -1 : ::write(file, bytes, size);
}

int faulty_ftruncate(int file, off_t size) {
    return should_fail(false) ? -1 : ::ftruncate(file, size);
}

int faulty_unlink(const char* path) {
    return should_fail(false) ? -1 : ::unlink(path);
}

template <typename Function> void replace_syscall(const char* name, Function* function) {
    sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
    if (vfs->xGetSystemCall(vfs, name) != nullptr) {
        vfs->xSetSystemCall(vfs, name, reinterpret_cast<sqlite3_syscall_ptr>(function));
    }
}

} // namespace

FaultyDisk::FaultyDisk(FaultInjector& faults) {
    active_injector = &faults;
    replace_syscall("pwrite", faulty_pwrite);
    replace_syscall("pwrite64", faulty_pwrite);
    replace_syscall("write", faulty_write);
    replace_syscall("ftruncate", faulty_ftruncate);
    replace_syscall("unlink", faulty_unlink);
}

FaultyDisk::~FaultyDisk() {
    sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
    vfs->xSetSystemCall(vfs, nullptr, nullptr);
    active_injector = nullptr;
}

} // namespace ztune::simulation
