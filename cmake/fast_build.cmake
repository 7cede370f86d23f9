# Settings that shorten the build: ccache, a precompiled header and unity builds.
option(ZTUNE_UNITY "Compile each folder as one translation unit" ON)

if(ZTUNE_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the .cpp files of a unity source for headers, and warns about their private types.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs the sloppiness to cache a file that uses a precompiled header. The other settings
  # keep it from preprocessing each file, and from hashing that header again for each.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
    CCACHE_INODECACHE=1 ${CCACHE})
endif()

# Compiles the target's sources as one translation unit for each folder. Names in anonymous
# namespaces must therefore be unique within a folder.
function(ztune_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ZTUNE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# Makes a target that only precompiles the common headers.
function(ztune_precompiled_header target)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <deque> <filesystem>
    <functional> <map> <memory> <optional> <random> <ranges> <set> <string> <unordered_map> <variant>
    <vector> <fmt/core.h>)
endfunction()
