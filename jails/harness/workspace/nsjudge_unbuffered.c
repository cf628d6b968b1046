/* Linked into a C or C++ program whose output is streamed, so that a prompt shows at once. */
#include <stdio.h>

__attribute__((constructor)) static void nsjudge_unbuffer(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
}
