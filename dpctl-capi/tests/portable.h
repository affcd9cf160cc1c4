/* The parts of POSIX that the C tests use. Those that MinGW lacks are written over Windows' own. */

#pragma once

#include <stdlib.h>
#include <unistd.h>

#ifndef _WIN32

#include <dlfcn.h>
#include <sys/wait.h>

#define OPENCL_LOADER "libOpenCL.so.1"

#else

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define OPENCL_LOADER "OpenCL.dll"

#define dlopen(name, flags) ((void *)LoadLibraryA(name))
#define dlsym(library, name) ((void *)GetProcAddress(library, name))
#define dlclose(library) (!FreeLibrary(library))
#define setenv(name, value, overwrite) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#define mkdtemp(pattern) (_mktemp(pattern) && mkdir(pattern) == 0)
/* The test's runner has a time limit too. */
#define alarm(seconds) ((void)(seconds))

#endif
