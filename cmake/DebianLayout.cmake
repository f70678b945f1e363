# CPack runs this on the staged files, to put them as Debian's policy asks.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

file(GLOB man_pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip --best --no-name ${man_pages} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(RENAME ${share}/doc/eofkit/LICENSE ${share}/doc/eofkit/copyright)
file(CREATE_LINK copyright ${share}/doc/eofkit/LICENSE SYMBOLIC)  # The README links to it.
