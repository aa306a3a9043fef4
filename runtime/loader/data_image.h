/* A module that is instantiated again and again gets a memory image in place of copying its data segments. */
#pragma once

#include "runtime/exec/memory_image.h"
#include "runtime/exec/module.h"
#include "runtime/vm.h"

/* For a new instance: the image of memory 0 with a reference for the caller, or NULL to copy the segments. */
struct memory_image *data_image_take(struct thread *thread, struct module *module);
/* Lets go of the module's image, if it has one, until it is worth making again. The caller holds the VM's lock. */
void data_image_drop(struct module *module);
