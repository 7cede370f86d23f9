# One library for each folder, linked only to the one below it.
function(ztune_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(ztune_${name} STATIC ${sources})
  target_link_libraries(ztune_${name} ${ARGN})
endfunction()

ztune_layer(util PUBLIC fmt::fmt
  PRIVATE CURL::libcurl spdlog::spdlog PkgConfig::pcre2 PkgConfig::rapidjson PkgConfig::yaml)
target_include_directories(ztune_util PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
ztune_layer(core PUBLIC ztune_util)
ztune_layer(spec PUBLIC ztune_core)
ztune_layer(extract PUBLIC ztune_spec)
ztune_layer(patch PUBLIC ztune_extract)
ztune_layer(search PUBLIC ztune_patch)
ztune_layer(backend PUBLIC ztune_search)
ztune_layer(store PUBLIC ztune_backend PRIVATE SQLiteCpp SQLite::SQLite3)
ztune_layer(study PUBLIC ztune_store)
ztune_layer(report PUBLIC ztune_study)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(ztune ${commands})
target_compile_definitions(ztune PRIVATE ZTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ztune PRIVATE ztune_report CLI11::CLI11)
