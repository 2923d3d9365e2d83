// Finds out whether this engine's relaxed SIMD can keep quernel's numeric contract.

/** A vector whose length fits in a byte. @param {number[]} bytes */
const sized = (...bytes) => [bytes.length, ...bytes];
/** @param {number} address */
const load = (address) => [0x41, address, 0xfd, 0x00, 0, 0];

// (module
//   (memory (export "m") 1)
//   (func (export "f")
//     (v128.store (i32.const 32) (i32x4.relaxed_dot_i8x16_i7x16_add_s
//       (v128.load (i32.const 0)) (v128.load (i32.const 16)) (v128.load (i32.const 32))))))
const CODE = [0x41, 32, ...load(0), ...load(16), ...load(32), ...[0xfd, 0x93, 0x02], ...[0xfd, 0x0b, 0, 0], 0x0b];
const PROBE = new Uint8Array([
  ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...[1, ...sized(1, 0x60, 0, 0)],
  ...[3, ...sized(1, 0)],
  ...[5, ...sized(1, 0, 1)],
  ...[7, ...sized(2, ...sized(0x6d), 2, 0, ...sized(0x66), 0, 0)],
  ...[10, ...sized(1, ...sized(0, ...CODE))],
]);

/** The largest sums of either sign, and mixed ones. */
const SIGNED = [127, 127, 127, 127, -128, -128, -128, -128, 1, -2, 3, -4, -128, 127, -77, 5];
const SEVEN_BITS = [127, 127, 127, 127, 127, 127, 127, 127, 11, 13, 17, 19, 127, 0, 64, 1];
const SUMS = [1_000_003, -7, 0, -2_000_000_011];

/** Whether it has the dot product of bytes, and gets it right. Some engines have it and do not. */
export async function hasExactRelaxedDot() {
  if (!WebAssembly.validate(PROBE)) return false;
  const { instance } = await WebAssembly.instantiate(PROBE);
  const { m: memory, f: addProducts } = /** @type {{ m: WebAssembly.Memory, f(): void }} */ (instance.exports);
  const sums = new Int32Array(memory.buffer, 32, 4);
  new Int8Array(memory.buffer).set([...SIGNED, ...SEVEN_BITS]);
  sums.set(SUMS);
  addProducts();
  const expected = [...SUMS];
  SIGNED.forEach((value, index) => (expected[index >> 2] += value * SEVEN_BITS[index]));
  return expected.every((sum, lane) => sum === sums[lane]);
}
