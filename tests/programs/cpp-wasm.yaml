accepted:
  source: |
    #include <bits/stdc++.h>
    using namespace std;
    int main() {
        string w;
        int a, b;
        cin >> w >> a >> b;
        vector<int> all(__gcd(-6, 4) * __gcd(-6, 4) + __lg(8));
        if (a == 0) all.at(7);
        for (volatile int i = 0; a == 1;) i = 1;
        while (a == 2) all.push_back(a);
        cout << w << " ✓ " << a + b + all.size() - 7 << endl;
    }
wrong_answer:
runtime_error: {signal: SIGABRT}
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "int main() { throw 1; }", message: exceptions disabled}
asks for more than it can address:
  verdict: memory_limit_exceeded
  source: "int main() { for (;;) { char *volatile more = new char[1 << 30]; more[1 << 29] = 1; } }"
  message: ran out of memory
