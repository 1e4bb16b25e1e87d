// Reads as much of an MP4's structure as it takes to send one as a stream.

const PARENTS = ["moov", "trak", "mdia", "minf", "stbl"];
const FIRST_BOXES = ["ftyp", "moov", "mdat", "wide", "free", "skip"];
const HEADER_BYTES = 16;
const MAX_INDEX_BYTES = 2 ** 26;
const MAX_BOXES = 64; // A file with more is fragmented, and has its index first.

const letters = (view, at) => String.fromCharCode(...new Uint8Array(view.buffer, at, 4));

// `rest` is how many bytes its parent has from `at`.
function header(view, at, rest) {
  const size = view.getUint32(at);
  if (size === 1) return { type: letters(view, at + 4), size: Number(view.getBigUint64(at + 8)), body: at + 16 };
  return { type: letters(view, at + 4), size: size || rest, body: at + 8 };
}

function* leaves(view, from = 0, to = view.byteLength) {
  for (let at = from, box; at + 8 <= to && (box = header(view, at, to - at)).size >= 8; at += box.size) {
    if (PARENTS.includes(box.type)) yield* leaves(view, box.body, at + box.size);
    else yield box;
  }
}

const read = async (file, from, to) => new DataView(await file.slice(from, to).arrayBuffer());

async function topBoxes(file) {
  const boxes = [];
  for (let start = 0; start + HEADER_BYTES <= file.size && boxes.length < MAX_BOXES; start = boxes.at(-1).end) {
    const { type, size } = header(await read(file, start, start + HEADER_BYTES), 0, file.size - start);
    if (size < 8 || !(start || FIRST_BOXES.includes(type))) break;
    boxes.push({ type, start, end: start + size });
  }
  return boxes;
}

// The index holds the places of the media, and what it passes on its way forward moves back.
function shiftOffsets(index, before) {
  for (const { type, body } of leaves(index)) {
    if (type !== "stco" && type !== "co64") continue;
    const width = type === "stco" ? 4 : 8;
    for (let at = body + 8, left = index.getUint32(body + 4); left--; at += width) {
      const offset = width === 4 ? index.getUint32(at) : Number(index.getBigUint64(at));
      if (offset >= before) continue;
      if (width === 4) index.setUint32(at, offset + index.byteLength);
      else index.setBigUint64(at, BigInt(offset + index.byteLength));
    }
  }
}

// Gives `bytes`, which can be read from start to end, and what is known of an MP4: `isCut`, and its
// `tracks`, such as "vide" and "soun". Any other file, or one that is damaged, goes as it is.
export async function inspect(file) {
  const boxes = await topBoxes(file);
  const found = { bytes: file, isCut: boxes.at(-1)?.end > file.size };
  const [moov, mdat] = ["moov", "mdat"].map((type) => boxes.find((box) => box.type === type));
  if (!moov || moov.end - moov.start > MAX_INDEX_BYTES) return found;
  const index = await read(file, moov.start, moov.end);
  try {
    found.tracks = [...leaves(index)].filter((box) => box.type === "hdlr").map((box) => letters(index, box.body + 8));
    if (!(mdat?.start < moov.start)) return found;
    shiftOffsets(index, moov.start);
    found.bytes = new Blob([file.slice(0, mdat.start), index, file.slice(mdat.start, moov.start), file.slice(moov.end)]);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return found;
}
