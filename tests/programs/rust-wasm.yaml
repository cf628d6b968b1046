accepted:
  source: |
    use std::io::Read;
    fn main() {
        let mut text = String::new();
        std::io::stdin().read_to_string(&mut text).unwrap();
        let words: Vec<&str> = text.split_whitespace().collect();
        let (a, b): (usize, usize) = (words[1].parse().unwrap(), words[2].parse().unwrap());
        assert!(a != 0);
        while a == 1 {}
        let mut all = vec![];
        while a == 2 { all.push(a); }
        println!("{} ✓ {}", words[0], a + b + all.iter().sum::<usize>());
    }
wrong_answer:
runtime_error: {signal: SIGABRT}
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "fn main() { missing() }", message: missing}
asks for more than it can address:
  verdict: memory_limit_exceeded
  source: |
    fn main() {
        loop { println!("{:p}", Vec::<u8>::with_capacity(1 << 30).leak()); }
    }
recurses with large frames that it leaves untouched:
  verdict: memory_limit_exceeded
  source: |
    fn down() {
        let pad = std::mem::MaybeUninit::<[u8; 1 << 20]>::uninit();
        eprint!("{:p}", pad.as_ptr());
        down();
        eprint!("{:p}", pad.as_ptr());
    }
    fn main() { down() }
  message: ran out of stack
