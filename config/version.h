/* The release that every program, package and manual page reports. */
#pragma once

#define TENURE_VERSION "0.2.0"
