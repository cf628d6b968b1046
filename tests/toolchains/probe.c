/* Tries to reach one thing that the test has set up, and says whether it could. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int connects(int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

int main(int count, char **words)
{
    const char *what = words[1], *target = words[2];
    puts("trying");
    fflush(stdout);
    int reached = !strcmp(what, "read")    ? open(target, O_RDONLY) >= 0
                  : !strcmp(what, "write") ? open(target, O_WRONLY) >= 0
                  : !strcmp(what, "port")  ? connects(atoi(target))
                                           : kill(atoi(target), 0) == 0;
    puts(reached ? "reached" : "kept out");
    return count != 3;
}
