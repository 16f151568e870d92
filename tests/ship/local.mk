# What is shipped: the protocol's page, the fixed interfaces, the manual and the installation.
ship_tests = \
	tests/ship/test_interfaces.py \
	tests/ship/test_jobs.py \
	tests/ship/test_manual.py \
	tests/ship/test_protocol.py

TESTS += $(ship_tests)
EXTRA_DIST += $(ship_tests) \
	tests/ship/abi.txt \
	tests/ship/client_test.py \
	tests/ship/installed.sh \
	tests/ship/interfaces.py \
	tests/ship/needs.py \
	tests/ship/protoc.py \
	tests/ship/test-install.sh \
	tests/ship/wire.py \
	tests/ship/wire.txt

.PHONY: record-interfaces
record-interfaces: all
	$(PYTHON) -B $(srcdir)/tests/ship/interfaces.py

installed_folders = \
	bashcompletiondir bindir cmakedir docdir mandir pkgconfigdir protodir userunitdir

installcheck-local:
	$(foreach name,$(installed_folders),$(name)='$($(name))') \
		bash $(srcdir)/tests/ship/installed.sh
