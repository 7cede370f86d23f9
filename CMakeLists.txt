cmake_minimum_required(VERSION 3.20)
project(ztune VERSION 0.1.0 LANGUAGES C CXX)

option(ZTUNE_TESTS "Build the unit tests" OFF)
option(ZTUNE_FUZZ "Build the fuzz targets, and everything with ASan and UBSan; needs clang" OFF)
option(ZTUNE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # These warnings are false positives inside std::string and std::optional (GCC bugs 105329 and
  # 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(ZTUNE_WERROR)
  add_compile_options(-Werror)
endif()

if(ZTUNE_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link
    -fno-sanitize-recover=all -gline-tables-only -O1 -D_GLIBCXX_ASSERTIONS
    -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/test/fuzz/ignored.txt -Wno-deprecated-declarations)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/fast_build.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL 7.77 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_package(Iconv REQUIRED)
find_path(LBFGSPP_INCLUDE_DIR LBFGSB.h REQUIRED)
find_package(spdlog REQUIRED)
find_package(fmt REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

add_subdirectory(src)
add_subdirectory(man)

add_executable(quickstart-workload examples/quickstart/workload.cpp)
target_link_libraries(quickstart-workload PRIVATE Threads::Threads)

add_subdirectory(packaging)

if(ZTUNE_TESTS)
  add_subdirectory(test/unit)
  add_subdirectory(test/bench)
endif()
if(ZTUNE_TESTS OR ZTUNE_FUZZ)
  add_subdirectory(test/fuzz)
endif()
