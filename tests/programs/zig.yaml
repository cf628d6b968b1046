accepted:
  source: |
    const std = @import("std");
    pub fn main() !void {
        var text: [100]u8 = undefined;
        var words = std.mem.tokenizeAny(u8, text[0..std.os.linux.read(0, &text, text.len)], " \n");
        const word = words.next().?;
        const a = try std.fmt.parseInt(u32, words.next().?, 10);
        const b = try std.fmt.parseInt(u32, words.next().?, 10);
        if (a == 0) return error.Crash;
        while (a < 3) if (a == 2) @memset(try std.heap.page_allocator.alloc(u8, 65536), 1);
        var buffer: [100]u8 = undefined;
        const line = try std.fmt.bufPrint(&buffer, "{s} ✓ {d}\n", .{ word, a + b });
        _ = std.os.linux.write(1, line.ptr, line.len);
    }
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "pub fn main() void { missing(); }"}
