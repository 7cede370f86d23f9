#include "simulation/disk.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>

namespace ztune::simulation {
namespace {

Chance* current = nullptr;

bool fails(bool needs_room) {
    if (current->dies_here("crash in a write", 0.002)) {
        errno = EIO;
        return true;
    }
    errno = ENOSPC;
    return needs_room && current->strikes("full disk", 0.0005);
}

ssize_t write_at(int file, const void* bytes, std::size_t size, off_t offset) {
    return fails(true) ? -1 : ::pwrite(file, bytes, size, offset);
}

ssize_t write_on(int file, const void* bytes, std::size_t size) {
    return fails(true) ? -1 : ::write(file, bytes, size);
}

int cut(int file, off_t size) {
    return fails(false) ? -1 : ::ftruncate(file, size);
}

int erase(const char* path) {
    return fails(false) ? -1 : ::unlink(path);
}

template <typename Function> void replace(const char* name, Function* function) {
    sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
    if (vfs->xGetSystemCall(vfs, name) != nullptr) {
        vfs->xSetSystemCall(vfs, name, reinterpret_cast<sqlite3_syscall_ptr>(function));
    }
}

} // namespace

FaultyDisk::FaultyDisk(Chance& chance) {
    current = &chance;
    replace("pwrite", write_at);
    replace("pwrite64", write_at);
    replace("write", write_on);
    replace("ftruncate", cut);
    replace("unlink", erase);
}

FaultyDisk::~FaultyDisk() {
    sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
    vfs->xSetSystemCall(vfs, nullptr, nullptr);
    current = nullptr;
}

} // namespace ztune::simulation
