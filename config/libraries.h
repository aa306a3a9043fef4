/* The shared libraries that the daemon loads only when a guest or the configuration needs them. `vmctl doctor` checks
 * that they are there. */
#pragma once

#define SONAME_CURL "libcurl.so.4"
#define SONAME_ARES "libcares.so.2"
