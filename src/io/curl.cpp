#include "io/curl.hpp"

#include "util/error.hpp"

#include <dlfcn.h>

#include <string>

namespace ztune {
namespace {

#ifdef __APPLE__
constexpr const char* library_name = "libcurl.4.dylib";
#else
constexpr const char* library_name = "libcurl.so.4";
#endif

/// The libcurl in the folder that ztune was built with, else the system's. The linker's name for it
/// comes last: on another machine it may lead to the GnuTLS flavour, which takes no CA from memory.
void* open_library() {
    const std::string linked = ZTUNE_CURL_LIBRARY;
    const std::string beside = linked.substr(0, linked.rfind('/') + 1) + library_name;
    for (const char* const name : {beside.c_str(), library_name, linked.c_str()}) {
        if (void* const library = ::dlopen(name, RTLD_NOW)) {
            return library;
        }
    }
    fail("this back end needs {}; install it: {}", library_name, ::dlerror());
}

} // namespace

Curl::Curl() {
    void* const library = open_library();
    const auto find = [&]<typename Function>(Function& function, const std::string& name) {
        function = reinterpret_cast<Function>(::dlsym(library, ("curl_" + name).c_str()));
        if (function == nullptr) {
            fail("this libcurl is too old: it lacks curl_{}", name);
        }
    };
    find(easy_cleanup, "easy_cleanup");
    find(easy_getinfo, "easy_getinfo");
    find(easy_init, "easy_init");
    find(easy_setopt, "easy_setopt");
    find(easy_strerror, "easy_strerror");
    find(free, "free");
    find(getdate, "getdate");
    find(global_init, "global_init");
    find(multi_add_handle, "multi_add_handle");
    find(multi_cleanup, "multi_cleanup");
    find(multi_info_read, "multi_info_read");
    find(multi_init, "multi_init");
    find(multi_perform, "multi_perform");
    find(multi_poll, "multi_poll");
    find(multi_remove_handle, "multi_remove_handle");
    find(share_cleanup, "share_cleanup");
    find(share_init, "share_init");
    find(share_setopt, "share_setopt");
    find(slist_append, "slist_append");
    find(slist_free_all, "slist_free_all");
    find(url, "url");
    find(url_cleanup, "url_cleanup");
    find(url_get, "url_get");
    find(url_set, "url_set");
}

const Curl& curl() {
    static const Curl functions;
    return functions;
}

} // namespace ztune
