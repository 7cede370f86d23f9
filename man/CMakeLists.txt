# The man pages are written in Markdown. If lowdown is installed, the build converts each one to
# build/man/<page> and build/man/<page>.gz.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(WARNING "lowdown was not found, so the man pages will not be built or installed")
  return()
endif()

set(pages ztune.1 ztune-spec.5 ztune-backends.7)
foreach(page ${pages})
  add_custom_command(OUTPUT ${page}.gz BYPRODUCTS ${page} ${page}.raw DEPENDS ${page}.md layout.sed
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty -o ${page}.raw ${CMAKE_CURRENT_SOURCE_DIR}/${page}.md
    COMMAND sed -f ${CMAKE_CURRENT_SOURCE_DIR}/layout.sed ${page}.raw > ${page}
    COMMAND gzip -9nkf ${page}
    VERBATIM)
endforeach()
list(TRANSFORM pages APPEND .gz)
add_custom_target(man ALL DEPENDS ${pages})
