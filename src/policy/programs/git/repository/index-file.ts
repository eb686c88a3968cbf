// Reads the entries of .git/index, as gitformat-index(5) describes them.
import { readFileSync } from "node:fs";

export const SUBMODULE = 0o160000;
const SPARSE_FOLDER = 0o040000;
const TYPE_BITS = 0o170000;

/** Valid only while it is being visited. */
export interface IndexEntry {
  type: number;
  name: string;
  id(): string;
  /** The file's ctime when git last saw it, in nanoseconds. */
  changedAt(): bigint;
}

const HEADER_BYTES = 12;
const MODE_AT = 24;
const ID_AT = 40;
const HAS_MORE_FLAGS = 0x4000;
/** Also the length that stands for any longer name. */
const NAME_LENGTH_BITS = 0xfff;

/** False where only git can tell what it holds: it is split, sparse, damaged or of a later version. */
export function readIndex(path: string, idBytes: number, visit: (entry: IndexEntry) => void): boolean {
  try {
    return visitEntries(readFileSync(path), idBytes, visit);
  } catch {
    return false;
  }
}

function visitEntries(data: Buffer, idBytes: number, visit: (entry: IndexEntry) => void): boolean {
  const version = data.readUInt32BE(4);
  if (version < 2 || version > 4) return false;
  // Version 4 stores only how each name differs from the one before, so names are put together here.
  const names = version === 4 ? Buffer.allocUnsafe(1 << 16) : data;
  let [at, nameAt, nameLength] = [HEADER_BYTES, 0, 0];
  const entry: IndexEntry = {
    type: 0,
    name: "",
    id: () => data.toString("hex", at + ID_AT, at + ID_AT + idBytes),
    changedAt: () => BigInt(data.readUInt32BE(at)) * 1_000_000_000n + BigInt(data.readUInt32BE(at + 4)),
  };

  for (let left = data.readUInt32BE(8); left > 0; left--) {
    const flags = data.readUInt16BE(at + ID_AT + idBytes);
    let next = at + ID_AT + idBytes + (flags & HAS_MORE_FLAGS ? 4 : 2);
    if (version === 4) {
      let dropped = data[next]! & 127;
      while (data[next++]! & 128) dropped = (dropped + 1) * 128 + (data[next]! & 127);
      if ((nameLength -= dropped) < 0) return false;
      while (data[next++]) names[nameLength++] = data[next - 1]!;
      if (nameLength !== (flags & NAME_LENGTH_BITS)) return false;
    } else {
      [nameAt, nameLength] = [next, flags & NAME_LENGTH_BITS];
      next = at + ((nameAt + nameLength - at + 8) & ~7);
    }
    entry.type = data.readUInt32BE(at + MODE_AT) & TYPE_BITS;
    if (entry.type === SPARSE_FOLDER || nameLength === NAME_LENGTH_BITS) return false;
    entry.name = names.toString("utf8", nameAt, nameAt + nameLength);
    visit(entry);
    at = next;
  }

  // An extension whose name starts in lower case, such as the split index's, changes what the entries mean.
  for (; at < data.length - idBytes; at += 8 + data.readUInt32BE(at + 4)) {
    if (!/^[A-Z]/.test(data.toString("latin1", at, at + 4))) return false;
  }
  return at === data.length - idBytes;
}
