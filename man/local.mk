# A page is its template around a reference, which is made from --help or from the header.
make_page = $(AWK) -v template=$< -v version=$(VERSION) -v docdir='$(docdir)' \
	-f $(srcdir)/man/$(1).awk -f $(srcdir)/man/roff.awk >$@
page_tools = man/roff.awk man/header.awk man/help.awk
sortctl_help = client/sortctl/sortctl $(1) --help

man/libsortd.3: man/libsortd.3.in $(include_HEADERS) $(page_tools) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(filter %.h,$^) | $(call make_page,header)

man/sortd.1: man/sortd.1.in daemon/sortd $(page_tools) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && daemon/sortd --help | $(call make_page,help)

man/sortctl.1: man/sortctl.1.in client/sortctl/sortctl $(page_tools) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	for command in '' $$($(call sortctl_help) | $(SED) -n 's/^  \([a-z]\{1,\}\)   *.*/\1/p'); do \
		$(call sortctl_help,$$command); \
	done | $(call make_page,help)

man_MANS = man/libsortd.3
if !CROSS_COMPILING
man_MANS += man/sortctl.1 man/sortd.1
endif

CLEANFILES += $(man_MANS)
EXTRA_DIST += $(page_tools) man/libsortd.3.in man/sortctl.1.in man/sortd.1.in

# So that `man sortd_sort` finds the library's page.
library_functions = \
	$$($(SED) -n 's/^ *\(sortd_[a-z0-9_]*\);$$/\1/p' $(srcdir)/client/lib/libsortd.sym)

install-data-hook:
	for name in $(library_functions); do \
		ln -sf libsortd.3 "$(DESTDIR)$(man3dir)/$$name.3" || exit; \
	done

uninstall-hook:
	for name in $(library_functions); do rm -f "$(DESTDIR)$(man3dir)/$$name.3"; done
