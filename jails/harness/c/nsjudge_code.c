/* Linked with --wrap=main around a `code` test: hands back the token only if main returns 0. */
#include <unistd.h>

int __real_main(int argc, char **argv, char **environment);

static char token[64];
static ssize_t token_bytes;

/* Before any constructor of the solution's. */
__attribute__((constructor(101))) static void take_token(void)
{
    token_bytes = read(4, token, sizeof token);
    close(4);
}

int __wrap_main(int argc, char **argv, char **environment)
{
    int status = __real_main(argc, argv, environment);
    return status == 0 && write(3, token, token_bytes) < 0 ? 1 : status;
}
