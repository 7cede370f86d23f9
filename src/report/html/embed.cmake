# Generates the C++ definitions of the functions that assets.hpp declares.
# Usage: cmake -DOUTPUT=assets.cpp -P embed.cmake

function(literal_of hex variable)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  # Clang cannot instantiate std::to_array for more than 65,535 items.
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  set(${variable} "std::array<char, ${size}>{${bytes}}" PARENT_SCOPE)
endfunction()

function(embed name)
  set(content "")
  foreach(path IN LISTS ARGN)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${path} part)
    string(APPEND content "${part}")
  endforeach()
  # A browser removes carriage returns before it checks the digest.
  string(REPLACE "\r" "" content "${content}")
  string(HEX "${content}" text)
  string(SHA256 digest "${content}")
  literal_of(${text} text)
  literal_of(${digest} digest)
  file(APPEND ${OUTPUT} "
ztune::Asset ztune::${name}_asset() {
    static constexpr auto text = ${text};
    static constexpr auto digest = ${digest};
    return {{text.data(), text.size()}, {digest.data(), digest.size()}};
}
")
endfunction()

# The scripts share one scope. Each script may use the scripts listed before it.
set(scripts dom format study scales chart inspect winner repeats answer history importance
  slices surface contour parallel curves timeline failures table main)
list(TRANSFORM scripts REPLACE ".+" "scripts/\\0.js")
set(styles theme page controls answer plots failures tables inspect media)
list(TRANSFORM styles REPLACE ".+" "styles/\\0.css")

file(WRITE ${OUTPUT} "#include \"report/html/assets.hpp\"\n\n#include <array>\n")
embed(page page.html)
embed(style ${styles})
embed(script ${scripts})
