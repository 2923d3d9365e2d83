// Finds out whether this engine's relaxed SIMD can keep quernel's numeric contract.

/** A vector whose length fits in a byte. @param {number[]} bytes */
const sized = (...bytes) => [bytes.length, ...bytes];
/** @param {number} address */
const load = (address) => [0x41, address, 0xfd, 0x00, 0, 0];

// (module
//   (memory (export "m") 1)
//   (func (export "f")
//     (v128.store (i32.const 32)
//       (i16x8.relaxed_dot_i8x16_i7x16_s (v128.load (i32.const 0)) (v128.load (i32.const 16))))))
const CODE = [0x41, 32, ...load(0), ...load(16), ...[0xfd, 0x92, 0x02], ...[0xfd, 0x0b, 0, 0], 0x0b];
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

/** Whether it has the dot product of bytes, and gets it right. Some engines have it and do not. */
export async function hasExactRelaxedDot() {
  if (!WebAssembly.validate(PROBE)) return false;
  const { instance } = await WebAssembly.instantiate(PROBE);
  const { m: memory, f: multiply } = /** @type {{ m: WebAssembly.Memory, f(): void }} */ (instance.exports);
  new Int8Array(memory.buffer).set([...SIGNED, ...SEVEN_BITS]);
  multiply();
  const products = SIGNED.map((value, index) => value * SEVEN_BITS[index]);
  return new Int16Array(memory.buffer, 32, 8).every((sum, lane) => sum === products[2 * lane] + products[2 * lane + 1]);
}
