cmakedir = $(libdir)/cmake/sortd
cmake_DATA = cmake/sortd-config.cmake cmake/sortd-config-version.cmake

cmake/%.cmake: $(srcdir)/cmake/%.cmake.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@VERSION[@]|$(VERSION)|' \
		-e 's|@cmakedir[@]|$(cmakedir)|; s|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' $< >$@

EXTRA_DIST += cmake/sortd-config.cmake.in cmake/sortd-config-version.cmake.in
CLEANFILES += $(cmake_DATA)
