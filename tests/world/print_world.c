/* Prints the interfaces that components may import, for signatures.py: a line for each with its name and types, and
 * then an indented one for each function. A tab follows each name. */
#include "runtime/world/world.h"

#include <stdio.h>

int main(void)
{
    for (size_t i = 0; i < tenure_world.interface_count; i++) {
        const struct host_interface *interface = tenure_world.interfaces[i];
        printf("%s\t%s\n", interface->name, interface->types);
        for (size_t j = 0; j < interface->function_count; j++)
            printf(" %s\t%s\n", interface->functions[j].name, interface->functions[j].signature);
    }
    return fflush(stdout) != 0;
}
