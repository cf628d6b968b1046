// A first program for the commonest languages. Each adds two numbers, as the first tests expect.

export const FIRST_TESTS = [
  { stdin: "1 2", expected: "3" },
  { stdin: "-7 7", expected: "0" },
  { stdin: "2000000000 2000000000", expected: "4000000000" },
];

const PYTHON = `a, b = map(int, input().split())
print(a + b)
`;

export const STARTERS = new Map(
  Object.entries({
    python: PYTHON,
    pypy: PYTHON,
    bash: `read a b
echo $((a + b))
`,
    c: `#include <stdio.h>

int main(void) {
    long long a, b;
    if (scanf("%lld %lld", &a, &b) != 2) return 1;
    printf("%lld\\n", a + b);
}
`,
    cpp: `#include <iostream>

int main() {
    long long a, b;
    std::cin >> a >> b;
    std::cout << a + b << "\\n";
}
`,
    go: `package main

import "fmt"

func main() {
\tvar a, b int64
\tfmt.Scan(&a, &b)
\tfmt.Println(a + b)
}
`,
    java: `import java.util.Scanner;

public class Main {
    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        System.out.println(in.nextLong() + in.nextLong());
    }
}
`,
    javascript: `const input = require("fs").readFileSync(0, "utf8");
const [a, b] = input.trim().split(/\\s+/).map(Number);
console.log(a + b);
`,
    rust: `fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    let numbers = line.split_whitespace().map(|word| word.parse::<i64>().unwrap());
    println!("{}", numbers.sum::<i64>());
}
`,
  }),
);
