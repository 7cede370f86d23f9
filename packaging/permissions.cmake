# The .deb's folders must not depend on the umask of whoever packs it.
execute_process(COMMAND chmod -R u=rwX,go=rX,g-s ${CPACK_TEMPORARY_DIRECTORY}
  COMMAND_ERROR_IS_FATAL ANY)
