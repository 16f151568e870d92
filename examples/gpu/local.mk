# `make check` builds and runs the Vulkan example. `make examples/gpu/cuda` builds the other.
check_PROGRAMS += examples/gpu/vulkan
examples_gpu_vulkan_SOURCES = \
	examples/gpu/renderer.c examples/gpu/renderer.h \
	examples/gpu/scene.h \
	examples/gpu/vulkan.c
examples_gpu_vulkan_LDADD = client/lib/libsortd.la -lvulkan
AM_TESTS_ENVIRONMENT += export VULKAN_EXAMPLE='$(abs_builddir)/examples/gpu/vulkan';

examples/gpu/fill.spv.h: examples/gpu/fill.comp
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(GLSLANG) --quiet --target-env vulkan1.2 --vn fill_spv -o $@ $<
BUILT_SOURCES += examples/gpu/fill.spv.h

examples/gpu/cuda: examples/gpu/cuda.cu examples/gpu/scene.h client/lib/libsortd.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -I$(srcdir)/client/lib -o $@ $< \
		-Lclient/lib/.libs -lsortd -Xlinker -rpath=$(abs_builddir)/client/lib/.libs
CLEANFILES += examples/gpu/cuda
EXTRA_DIST += examples/gpu/cuda.cu examples/gpu/fill.comp
