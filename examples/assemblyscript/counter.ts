// Adds one to `count`. Its data comes on stdin, its reply goes to stdout, and stderr is its log.

import { member } from "./json";

function readStdin(): string {
  const bytes: u8[] = [];
  const buffer = new Uint8Array(4096);
  let length: i32;
  while ((length = process.stdin.read(buffer.buffer)) > 0) {
    for (let i = 0; i < length; i++) bytes.push(buffer[i]);
  }
  return String.UTF8.decodeUnsafe(bytes.dataStart, bytes.length);
}

const stored = member(member(readStdin(), "data"), "count");
const last: i64 = stored == "" ? 0 : i64.parse(stored);
if (stored != "" && stored != last.toString()) {
  throw new Error(`count is ${stored}, not an integer`);
}

const count = last + 1;
// The shim sends console.error to stdout.
process.stderr.write(`count is ${count}\n`);
console.log(`{"data": {"count": ${count}}, "result": ${count}}`);
