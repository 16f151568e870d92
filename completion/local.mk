# bash-completion loads the file that is named after the command, so the one script has two names.
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/sortctl
bashcompletion_DATA = completion/sortd

completion/sortd: completion/sortctl
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

CLEANFILES += completion/sortd
