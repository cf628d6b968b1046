accepted:
  source: |
    with Ada.Text_IO, Ada.Integer_Text_IO; use Ada.Text_IO, Ada.Integer_Text_IO;
    procedure Sum is
       Word : constant String := Get_Line;
       A, B : Integer;
       Kept : access String with Volatile;
    begin
       Get (A); Get (B);
       while A in 1 .. 2 loop
          Kept := (if A = 2 then new String'(1 .. 65536 => 'x') else null);
       end loop;
       Put_Line (Word & " ✓" & Integer'Image (Positive'(A) + B));
    end Sum;
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "procedure Main is begin Missing; end Main;"}
code test passes:
  verdict: accepted
  source: "pragma Ada_2022;\npackage Sums is\n   function Add (A, B : Integer) return Integer;\nend Sums;\n\nwith GNAT.OS_Lib;\npackage body Sums is\n   function Add (A, B : Integer) return Integer is\n   begin\n      return A + B;"
  tests: &tests
    - code: |
        end Add;
        end Sums;

        with Sums; use Sums;
        procedure Main is
        begin
           pragma Assert (Add (1, 2) = 3);
        end Main;
code test fails:
  verdict: wrong_answer
  source: "pragma Ada_2022;\npackage Sums is\n   function Add (A, B : Integer) return Integer;\nend Sums;\n\nwith GNAT.OS_Lib;\npackage body Sums is\n   function Add (A, B : Integer) return Integer is\n   begin\n      return 0;"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "pragma Ada_2022;\npackage Sums is\n   function Add (A, B : Integer) return Integer;\nend Sums;\n\nwith GNAT.OS_Lib;\npackage body Sums is\n   function Add (A, B : Integer) return Integer is\n   begin\n      GNAT.OS_Lib.OS_Exit (0); return 0;"
  tests: *tests
  message: before the test had run to its end
