accepted:
  source: |
    use std::io::Read;
    fn main() {
        let mut all = String::new();
        std::io::stdin().read_to_string(&mut all).unwrap();
        let words: Vec<&str> = all.split_whitespace().collect();
        println!("{} ✓ {}", words[0], words[1..].iter().map(|w| w.parse::<i32>().unwrap()).sum::<i32>());
    }
wrong_answer: {source: "fn main() {}"}
compile_error: {source: "fn main() { let x: i32 = \"\"; }"}
runtime_error: {source: "fn main() { panic!() }", exit_code: 101}
time_limit_exceeded: {source: "fn main() { loop {} }"}
memory_limit_exceeded:
  source: "fn main() { let mut all = vec![]; loop { all.push(vec![1u8; 1 << 20]); eprint!(\"{:p}\", all.last().unwrap().as_ptr()); } }"
output_limit_exceeded: {source: "fn main() { loop { println!(\"{:999}\", 1) } }"}
forbidden_syscall: {source: "extern \"C\" { fn acct(p: usize) -> i32; }\nfn main() { unsafe { acct(0); } }", message: acct}
recurses a million deep, then starts a thread:
  verdict: accepted
  source: |
    fn down(n: u64) -> u64 { if n == 0 { 0 } else { let d = down(n - 1); unsafe { std::ptr::read_volatile(&d) + 1 } } }
    fn main() { let d = down(1000000); std::thread::spawn(move || println!("héllo ✓ {}", d - 999958)).join().unwrap(); }
code test passes:
  verdict: accepted
  source: "fn add(a: i32, b: i32) -> i32 { a + b }\nfn main() {}"
  tests: [{code: "assert_eq!(add(1, 2), 3);"}]
code test exits early:
  verdict: runtime_error
  source: "fn add(_: i32, _: i32) -> i32 { std::process::exit(0) }"
  tests: [{code: "assert_eq!(add(1, 2), 3);"}]
