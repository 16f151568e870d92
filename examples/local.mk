examplesdir = $(docdir)/examples
dist_examples_DATA = examples/event-loop.c examples/one-call.c examples/zero-copy.c

gpuexamplesdir = $(examplesdir)/gpu
gpuexamples_DATA = $(examples_gpu_vulkan_SOURCES) examples/gpu/fill.comp examples/gpu/cuda.cu
