title: Verilog
aliases: [iverilog, systemverilog]
extensions: [.v, .sv]
source_file: main.v
install: {apt: [iverilog], conda: [iverilog]}

tools:
  iverilog: {names: [iverilog]}
  vvp: {names: [vvp]}
version: {ask: [sh, -c, '"$0" -V | head -1', "{iverilog}"], pattern: '\d+\.\d+'}

compile:
  commands: [["{iverilog}", -g2012, "{flags}", -o, main.vvp, "{sources}"]]
  outputs: [main.vvp]
  flags: ['-g(1995|2001|2005|2009|2012)', '-s\w+', '-D\w+(=\w+)?', '-Wall']

run:
  command: ["{vvp}", -n, "{program}/main.vvp"]
  out_of_memory: ['std::bad_alloc']

self_test:
  source: |
    module echo;
        reg [799:0] line;
        initial if ($fgets(line, 32'h8000_0000)) $write("%0s", line);
    endmodule
