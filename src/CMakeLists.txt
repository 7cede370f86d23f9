# Each folder is one library. USES lists exactly the folders whose headers it includes, and
# cmake/check_layers.cmake fails the build if that list is wrong. A folder can only use folders that
# are declared before it. LIBRARIES lists the third-party libraries that it calls.
function(ztune_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(name STREQUAL cli)
    set(target ztune)
    target_sources(${target} PRIVATE ${sources})
  else()
    set(target ztune_${name})
    add_library(${target} STATIC ${sources})
  endif()
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET ztune_${used})
      message(FATAL_ERROR "${name}/ cannot use ${used}/, which is not declared before it.")
    endif()
    target_link_libraries(${target} PUBLIC ztune_${used})
  endforeach()
  target_link_libraries(${target} PUBLIC fmt::fmt PRIVATE ${layer_LIBRARIES})
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_precompile_headers(${target} REUSE_FROM ztune_pch)
  ztune_unity_build(${target})
  list(JOIN layer_USES "," uses)
  set(layers ${layers} "${name}=${uses}" PARENT_SCOPE)
endfunction()

ztune_precompiled_header(ztune_pch)

# The HTML report's page, scripts and styles are built into the binary.
file(GLOB_RECURSE page CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
add_custom_command(OUTPUT assets.cpp DEPENDS ${page} report/html/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/report/html/embed.cmake
  VERBATIM)
add_library(ztune_assets STATIC assets.cpp)
target_include_directories(ztune_assets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# Ninja starts targets in this order. The executable's one large unit should not be left for last.
add_executable(ztune)

ztune_layer(util
  LIBRARIES Iconv::Iconv PkgConfig::pcre2 PkgConfig::rapidjson PkgConfig::utf8proc PkgConfig::yaml)
target_include_directories(ztune_util SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
ztune_layer(io USES util LIBRARIES ${CMAKE_DL_LIBS} spdlog::spdlog)
target_include_directories(ztune_io SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
ztune_layer(core USES util)
ztune_layer(spec USES core util)
ztune_layer(metrics USES spec core util)
ztune_layer(patch USES spec core util)
ztune_layer(search USES spec core util LIBRARIES Eigen3::Eigen)
ztune_layer(analysis USES search spec LIBRARIES Eigen3::Eigen)
ztune_layer(platform USES patch spec core io util)
ztune_layer(store USES spec core io util LIBRARIES SQLiteCpp SQLite::SQLite3)
ztune_layer(study USES store platform analysis search patch metrics spec core io util
  LIBRARIES Threads::Threads)
ztune_layer(init USES platform patch metrics spec util)
ztune_layer(report USES study store platform analysis search metrics spec core io util
  LIBRARIES ztune_assets)
ztune_layer(cli USES report init study store platform search patch io util LIBRARIES CLI11::CLI11)

# These folders leave their heavy work to the others, and -O1 makes their build a third shorter.
foreach(target ztune_platform ztune_study ztune_init ztune_report ztune)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

target_include_directories(ztune_search SYSTEM PRIVATE ${LBFGSPP_INCLUDE_DIR})
target_compile_definitions(ztune_search PUBLIC EIGEN_NO_DEBUG)
target_compile_definitions(ztune PRIVATE ZTUNE_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE code CONFIGURE_DEPENDS *.cpp *.hpp)
set(check_layers ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)
add_custom_command(OUTPUT layers.checked DEPENDS ${code} ${check_layers}
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR} "-DLAYERS=${layers}"
    -P ${check_layers}
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  COMMENT "Checking the includes between folders" VERBATIM)
add_custom_target(check_layers ALL DEPENDS layers.checked)
