accepted:
  source: |
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
        char w[40];
        int a, b;
        scanf("%s %d %d", w, &a, &b);
        if (a == 0) abort();
        for (volatile int i = 0; a == 1;) i++;
        while (a == 2) *(volatile char *)malloc(4096) = 1;
        printf("%s ✓ %d\n", w, a + b);
    }
wrong_answer:
runtime_error: {signal: SIGABRT}
time_limit_exceeded: {message: CPU time}
memory_limit_exceeded:
compile_error: {source: "#include <pthread.h>", message: have no threads}
output_limit_exceeded: {source: 'int puts(const char *); int main(void) { for (;;) puts("again"); }'}
returns 137: {verdict: runtime_error, source: "int main(void) { return 137; }", exit_code: 137}
follows a null pointer:
  verdict: runtime_error
  source: "int main(void) { int *volatile nowhere = 0; return nowhere[1000]; }"
  signal: SIGSEGV
divides by zero:
  verdict: runtime_error
  source: "int main(void) { volatile int one = 1, zero = 0; return one / zero; }"
  signal: SIGFPE
uses an allocation that failed:
  verdict: memory_limit_exceeded
  source: |
    #include <stdlib.h>
    int main(void) { for (;;) *(volatile char *)malloc(1 << 30) = 1; }
  message: ran out of memory
does without an allocation that failed:
  verdict: accepted
  source: |
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) { void *volatile all = malloc(4000000000u); puts(all ? "" : "héllo ✓ 42"); }
recurses without end:
  verdict: memory_limit_exceeded
  source: "volatile int x; void down(void) { if (!x) down(); x = 1; } int main(void) { down(); }"
recurses with large frames that it leaves untouched:
  verdict: memory_limit_exceeded
  source: |
    char *volatile seen;
    int down(int n) { char pad[1 << 20]; *(seen = pad) = n; return down(n + 1) + *seen; }
    int main(void) { return down(0); }
  message: ran out of stack
recurses a million deep, beside a large array that it hardly uses:
  verdict: accepted
  source: |
    #include <stdio.h>
    volatile char large[300000000];
    int down(int n) { volatile char pad[64] = {1}; return n ? down(n - 1) + pad[0] : large[5]; }
    int main(void) { printf("héllo ✓ %.0Lf\n", down(1000000) - 999958.0L); }
several files:
  verdict: accepted
  source: |
    #include <stdio.h>
    #include "lib/sum.h"
    int main(void) { char w[40]; fscanf(fopen("word.txt", "r"), "%s", w); printf("%s ✓ %d\n", w, sum(20, 22)); }
  files: {lib/sum.h: "int sum(int, int);", lib/sum.c: "int sum(int a, int b) { return a + b; }", word.txt: héllo}
divides 128-bit numbers:
  verdict: accepted
  source: |
    #include <stdio.h>
    int main(void) { volatile __int128 large = 1e18; printf("héllo ✓ %d\n", (int)(large * large % 1000000007 - 2359)); }
calls a function that it has declared wrongly:
  verdict: compile_error
  source: "int srand(int); int main(void) { srand(1); }"
  message: "signature mismatch: srand"
has a main that cannot be called:
  verdict: compile_error
  source: "int main(int count, char **words, char **variables) {}"
  message: main
