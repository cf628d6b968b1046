accepted:
  source: |
    #import <Foundation/Foundation.h>
    int main(void) {
        [NSAutoreleasePool new];
        char word[40];
        volatile int a, b;
        scanf("%s %d %d", word, &a, &b);
        if (a == 0) [NSException raise:@"Crash" format:@"on purpose"];
        while (a == 1 || a == 2) if (a == 2) memset([[NSMutableData dataWithLength:65536] mutableBytes], 1, 65536);
        puts([[NSString stringWithFormat:@"%@ ✓ %d", [NSString stringWithUTF8String:word], a + b] UTF8String]);
    }
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "@interface Unfinished"}
