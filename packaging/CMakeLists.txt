# This file lists what `cmake --install` installs and what the .deb contains. No installed file
# contains the install prefix, so the prefix can be chosen at install time.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR}/ztune)

# Installs a file from examples/, replacing build_path in its text with installed_path.
function(install_example file build_path installed_path)
  set(source ${PROJECT_SOURCE_DIR}/examples/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REPLACE ${build_path} ${installed_path} text "${text}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${file} "${text}")
  get_filename_component(folder ${file} DIRECTORY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${data}/examples/${folder})
endfunction()

# This lets the installed binary find libraries that are outside the system's folders.
set_target_properties(ztune PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ztune)
install(TARGETS quickstart-workload DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/ztune)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
if(TARGET man)
  install(FILES ${PROJECT_BINARY_DIR}/man/ztune.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/man/ztune-spec.5.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
  install(FILES ${PROJECT_BINARY_DIR}/man/ztune-backends.7.gz
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
endif()

# The specs and examples are not installed under doc/, because slim images omit that folder. Files
# that a run has left in these source folders are not installed.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/specs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${data}
  REGEX "/(outputs|__pycache__|\\.[^/]*|[^/]*\\.(db|db[.-][^/]*|deb))$" EXCLUDE
  REGEX "/examples/(quickstart/spec\\.yaml|pytorch/README\\.md)$" EXCLUDE)
file(RELATIVE_PATH workload_folder
  ${CMAKE_INSTALL_FULL_DATADIR}/ztune/examples/quickstart ${CMAKE_INSTALL_FULL_LIBEXECDIR}/ztune)
install_example(quickstart/spec.yaml ../../build ${workload_folder})
install_example(pytorch/README.md ../../build/ztune ztune)

install(FILES ztune.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  RENAME ztune)
# Debian's zsh reads site-functions under /usr/local, but vendor-completions under /usr.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES ztune.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}" RENAME _ztune)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/permissions.cmake)
# CPack installs from this folder, so that it does not overwrite the install_manifest.txt of a real
# install.
set(CPACK_INSTALL_CMAKE_PROJECTS ${CMAKE_CURRENT_BINARY_DIR} ztune ALL /)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The ztune authors" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tuner for training jobs that already run")
set(CPACK_PACKAGE_DESCRIPTION "\
A short spec names a job, on Kubernetes, Slurm, PBS, a cloud or this machine,
its parameters and the number in its log. ztune clones the job for each
trial, edits its environment and command, reads the result and cleans up.

To try it: ztune run /usr/${data}/examples/quickstart/spec.yaml")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded with dlopen, so dpkg-shlibdeps cannot detect it. Newer distribution releases
# name the package libcurl4t64.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.77) | libcurl4t64")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
