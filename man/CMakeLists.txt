# The pages are Markdown; with lowdown they also become build/man/<page>.
find_program(LOWDOWN lowdown)
if(LOWDOWN)
  set(pages ztune.1 ztune-spec.5)
  foreach(page ${pages})
    add_custom_command(OUTPUT ${page} DEPENDS ${page}.md
      COMMAND ${LOWDOWN} -s -Tman --out-no-smarty -o ${page} ${CMAKE_CURRENT_SOURCE_DIR}/${page}.md)
  endforeach()
  add_custom_target(man ALL DEPENDS ${pages})
endif()
