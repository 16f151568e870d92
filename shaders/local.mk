# Each kernel is compiled for both key widths, into a header that holds its SPIR-V.
kernel_sources = \
	shaders/bitonic.comp shaders/bounds.comp shaders/carry.comp shaders/enlist.comp \
	shaders/exchange.comp shaders/finish.comp shaders/gather.comp shaders/histogram.comp \
	shaders/medium.comp shaders/mend.comp shaders/merge.comp shaders/move.comp shaders/open.comp \
	shaders/pass.comp shaders/pick.comp shaders/plan.comp shaders/prefix.comp shaders/probe.comp \
	shaders/sample.comp shaders/scatter.comp shaders/scatter_portable.comp shaders/sift.comp \
	shaders/survey.comp shaders/tally.comp shaders/tiny.comp shaders/triage.comp \
	shaders/weave.comp
kernel_includes = \
	shaders/abi.h shaders/chain.glsl shaders/chunk.glsl shaders/chunk_digits.glsl \
	shaders/chunk_io.glsl shaders/common.glsl shaders/keys.glsl shaders/network.glsl \
	shaders/open.glsl shaders/rank.glsl shaders/scan.glsl shaders/scatter.glsl \
	shaders/select.glsl shaders/spans.glsl shaders/stage.glsl shaders/strip.glsl \
	shaders/window.glsl

kernel_headers = $(kernel_sources:.comp=_4.spv.h) $(kernel_sources:.comp=_8.spv.h)

compile_kernel = $(AM_V_GEN)$(MKDIR_P) shaders && \
	$(GLSLANG) --quiet --target-env vulkan1.2 --vn $(notdir $(@:.spv.h=))_spv -o $@ $<

shaders/%_4.spv.h: shaders/%.comp $(kernel_includes)
	$(compile_kernel) -DKEY_BYTES=4

shaders/%_8.spv.h: shaders/%.comp $(kernel_includes)
	$(compile_kernel) -DKEY_BYTES=8

shaders/spirv.h: $(kernel_headers)
	$(AM_V_GEN)printf '#include "%s"\n' $(kernel_headers) >$@

BUILT_SOURCES += $(kernel_headers) shaders/spirv.h
EXTRA_DIST += $(kernel_sources) $(kernel_includes)
