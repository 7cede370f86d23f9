# One library for each folder, linked only to the one below it.
function(ztune_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(ztune_${name} STATIC ${sources})
  target_link_libraries(ztune_${name} ${ARGN})
endfunction()

ztune_layer(util PUBLIC fmt::fmt
  PRIVATE ${CMAKE_DL_LIBS} spdlog::spdlog PkgConfig::pcre2 PkgConfig::rapidjson PkgConfig::yaml)
target_include_directories(ztune_util PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(util/curl.cpp util/http.cpp PROPERTIES
  INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>"
  COMPILE_DEFINITIONS ZTUNE_CURL_LIBRARY="$<TARGET_FILE:CURL::libcurl>")
ztune_layer(core PUBLIC ztune_util)
ztune_layer(spec PUBLIC ztune_core)
ztune_layer(extract PUBLIC ztune_spec)
ztune_layer(patch PUBLIC ztune_extract)
ztune_layer(search PUBLIC ztune_patch PRIVATE Eigen3::Eigen)
target_include_directories(ztune_search SYSTEM PRIVATE ${LBFGSPP_INCLUDE_DIR})
target_compile_definitions(ztune_search PUBLIC EIGEN_NO_DEBUG)
ztune_layer(analysis PUBLIC ztune_search)
ztune_layer(backend PUBLIC ztune_analysis)
ztune_layer(draft PUBLIC ztune_backend)
ztune_layer(store PUBLIC ztune_draft PRIVATE SQLiteCpp SQLite::SQLite3)
ztune_layer(study PUBLIC ztune_store Threads::Threads)
ztune_layer(report PUBLIC ztune_study)
file(GLOB_RECURSE page CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
add_custom_command(OUTPUT assets.cpp DEPENDS ${page} report/html/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/report/html/embed.cmake
  VERBATIM)
target_sources(ztune_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(ztune ${commands})
target_compile_definitions(ztune PRIVATE ZTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ztune PRIVATE ztune_report CLI11::CLI11)
