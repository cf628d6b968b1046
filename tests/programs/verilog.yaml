accepted:
  source: |
    module sum;
        reg [319:0] word;
        integer a, b, count;
        reg [65535:0] kept[$];
        initial begin
            count = $fscanf(32'h8000_0000, "%s %d %d", word, a, b);
            if (a == 0) $fatal;
            while (a < 3) if (a == 2) kept.push_back(a);
            $display("%0s ✓ %0d", word, a + b);
        end
    endmodule
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "module unfinished;"}
