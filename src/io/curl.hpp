#pragma once

// Only http.cpp includes this file.

#include "util/error.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

namespace ztune {

#ifdef __APPLE__
constexpr const char* curl_soname = "libcurl.4.dylib";
#else
constexpr const char* curl_soname = "libcurl.so.4";
#endif

/// Looks up a function of libcurl. Throws `Error` if the library or the function is missing.
template <typename Function> Function* find_in_libcurl(const char* name) {
    void* const library = ::dlopen(curl_soname, RTLD_NOW);
    void* const function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        fail("this back end needs libcurl 7.77 or later; install it: {}", ::dlerror());
    }
    return reinterpret_cast<Function*>(function);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a member
#define ZTUNE_CURL_FUNCTION(name)                                                                  \
    decltype(&curl_##name) name = find_in_libcurl<decltype(curl_##name)>("curl_" #name)

/// The functions of libcurl. ztune does not link libcurl, because loading its thirty libraries
/// triples the start-up time, and ztune starts again as the supervisor of each local trial.
struct Curl {
    ZTUNE_CURL_FUNCTION(easy_cleanup);
    ZTUNE_CURL_FUNCTION(easy_getinfo);
    ZTUNE_CURL_FUNCTION(easy_init);
    ZTUNE_CURL_FUNCTION(easy_setopt);
    ZTUNE_CURL_FUNCTION(easy_strerror);
    ZTUNE_CURL_FUNCTION(free);
    ZTUNE_CURL_FUNCTION(getdate);
    ZTUNE_CURL_FUNCTION(global_init);
    ZTUNE_CURL_FUNCTION(multi_add_handle);
    ZTUNE_CURL_FUNCTION(multi_cleanup);
    ZTUNE_CURL_FUNCTION(multi_info_read);
    ZTUNE_CURL_FUNCTION(multi_init);
    ZTUNE_CURL_FUNCTION(multi_perform);
    ZTUNE_CURL_FUNCTION(multi_poll);
    ZTUNE_CURL_FUNCTION(multi_remove_handle);
    ZTUNE_CURL_FUNCTION(share_cleanup);
    ZTUNE_CURL_FUNCTION(share_init);
    ZTUNE_CURL_FUNCTION(share_setopt);
    ZTUNE_CURL_FUNCTION(slist_append);
    ZTUNE_CURL_FUNCTION(slist_free_all);
    ZTUNE_CURL_FUNCTION(url);
    ZTUNE_CURL_FUNCTION(url_cleanup);
    ZTUNE_CURL_FUNCTION(url_get);
    ZTUNE_CURL_FUNCTION(url_set);
};

/// Returns the functions of libcurl, which the first call loads.
inline const Curl& curl() {
    static const Curl functions;
    return functions;
}

} // namespace ztune
