/*
 * Preloaded into the tests of a sanitized build, so that no library is ever unloaded. Otherwise the
 * Vulkan loader unloads its drivers, and LeakSanitizer takes what their globals held for leaks.
 */
#include <dlfcn.h>

int dlclose(void *handle)
{
    (void)handle;
    return 0;
}
