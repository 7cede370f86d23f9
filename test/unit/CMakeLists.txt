find_package(Catch2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ztune-tests ${sources})
ztune_unity_build(ztune-tests)
target_include_directories(ztune-tests PRIVATE .)
target_compile_definitions(ztune-tests PRIVATE ZTUNE_CATCH_VERSION=${Catch2_VERSION_MAJOR}
  ZTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves would only slow the build.
target_compile_options(ztune-tests PRIVATE -O0)
target_link_libraries(ztune-tests PRIVATE ztune_report ztune_init SQLite::SQLite3 Eigen3::Eigen
  $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
