#include "runner.h"

int main(void)
{
    nsjudge_serve(0);
    return 127; /* RUN_FORK needs a hosting interpreter. */
}
