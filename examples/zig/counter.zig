//! Adds one to `count`. Its data comes on stdin, its reply goes to stdout, and stderr is its log.

const std = @import("std");

const Input = struct { data: struct { count: i64 = 0 } };

pub fn main(init: std.process.Init) !void {
    const arena = init.arena.allocator();
    var stdin = std.Io.File.stdin().readerStreaming(init.io, &.{});
    const text = try stdin.interface.allocRemaining(arena, .unlimited);
    const input = try std.json.parseFromSliceLeaky(Input, arena, text, .{ .ignore_unknown_fields = true });

    const count = input.data.count + 1;
    std.debug.print("count is {d}\n", .{count});

    var stdout = std.Io.File.stdout().writerStreaming(init.io, &.{});
    try std.json.Stringify.value(.{ .data = .{ .count = count }, .result = count }, .{}, &stdout.interface);
}
