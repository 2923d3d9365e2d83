// Tests the module that `cargo wasm --no-default-features --features q4_k,q6_k,q8_0` builds.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

const TYPES = { Q8_0: 8, Q4_K: 12, Q6_K: 14 };
const [OK, NULL_POINTER, UNSUPPORTED_TYPE, WRONG_SIZE] = [0, 1, 4, 5];

const target = resolve(import.meta.dirname, "..", process.env.CARGO_TARGET_DIR ?? "target");
const bytes = readFileSync(resolve(target, "wasm32-unknown-unknown/small/quernel.wasm"));
const { exports } = (await WebAssembly.instantiate(bytes)).instance;
const c = /** @type {Record<string, (...values: number[]) => number>} */ (exports);
const memory = /** @type {WebAssembly.Memory} */ (exports.memory);

// The module has no allocator, so the pages that are added to its memory are all the caller's.
let free = memory.grow(16) * 65536;

/** @param {number} length */
function floats(length) {
  free += 4 * length;
  return new Float32Array(memory.buffer, free - 4 * length, length);
}

/** Bytes at an odd address. @param {number} length */
const oddBytes = (length) => new Uint8Array(memory.buffer, floats(Math.ceil(length / 4) + 1).byteOffset + 1, length);

/** The pointer and length that stand for an array. @param {Uint8Array | Float32Array} array */
const slice = (array) => [array.byteOffset, array.length];

/** Calls a function that gives a size. @param {string} name @param {number[]} values */
function size(name, ...values) {
  const address = floats(1).byteOffset;
  assert.equal(c[name](...values, address), OK);
  return new DataView(memory.buffer).getUint32(address, true);
}

/** @param {number} address */
function text(address) {
  const rest = new Uint8Array(memory.buffer, address);
  return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
}

test("the module is under 100 KB, uses SIMD and imports nothing", () => {
  console.log(`Q4_K, Q6_K and Q8_0 take ${bytes.length} bytes`);
  assert.ok(bytes.length < 100_000);
  assert.equal(text(c.quernel_instruction_set()), "simd128");
  assert.deepEqual(WebAssembly.Module.imports(new WebAssembly.Module(bytes)), []);
});

for (const [name, type] of Object.entries(TYPES)) {
  test(`${name} decodes as gguf-py does`, () => {
    const fixture = readFileSync(resolve(import.meta.dirname, `../../../tests/fixtures/formats/${name}.bin`));
    const [weights, out] = [oddBytes(size("quernel_row_bytes", type, 1024)), floats(1024)];
    weights.set(fixture.subarray(0, weights.length));
    assert.equal(c.quernel_decode(type, ...slice(weights), ...slice(out)), OK);
    assert.deepEqual([...out], [...out].map((_, index) => fixture.readFloatLE(weights.length + 4 * index)));
  });

  for (const tokens of [1, 3]) {
    test(`${name} multiplies a range of rows by ${tokens} tokens as plain arithmetic does`, () => {
      const [rows, columns, first, count] = [21, 512, 3, 17];
      let state = type;
      const random = () => (state = Math.imul(state, 1664525) + 1013904223) >>> 24;
      const weights = oddBytes(rows * size("quernel_row_bytes", type, columns));
      const activations = oddBytes(size("quernel_activation_bytes", type, columns, tokens));
      const [decoded, input, out] = [floats(rows * columns), floats(tokens * columns), floats(tokens * count)];
      // Two clear bits keep every scale finite. Whole numbers, with 127 in every block, are quantized exactly.
      weights.set(weights.map(() => random() & 0x3f));
      input.set(input.map((_, index) => (index % 32 ? (random() % 255) - 127 : 127)));

      assert.equal(c.quernel_decode(type, ...slice(weights), ...slice(decoded)), OK);
      assert.equal(c.quernel_quantize_activations(type, ...slice(input), columns, ...slice(activations)), OK);
      const matrix = [type, ...slice(weights), rows, columns];
      assert.equal(c.quernel_multiply(...matrix, first, count, ...slice(activations), ...slice(out)), OK);
      out.forEach((found, index) => {
        const [token, row] = [Math.floor(index / count), first + (index % count)];
        const values = decoded.subarray(row * columns, (row + 1) * columns);
        const terms = Array.from(values, (value, column) => value * input[token * columns + column]);
        const magnitude = terms.reduce((sum, term) => sum + Math.abs(term), 0);
        assert.ok(Math.abs(found - terms.reduce((sum, term) => sum + term)) < 1e-5 * magnitude);
      });
    });
  }
}

test("wrong arguments give codes, and formats that were left out are absent", () => {
  const [weights, out, Q5_K] = [oddBytes(176), floats(256), 13];
  assert.equal(c.quernel_decode(Q5_K, ...slice(weights), ...slice(out)), UNSUPPORTED_TYPE);
  assert.equal(c.quernel_decode(TYPES.Q4_K, ...slice(weights), ...slice(out)), WRONG_SIZE);
  assert.equal(c.quernel_decode(TYPES.Q4_K, 0, 144, ...slice(out)), NULL_POINTER);
  assert.equal(c.quernel_activation_bytes(TYPES.Q4_K, 256, 2 ** 31, out.byteOffset), WRONG_SIZE);
  assert.equal(text(c.quernel_status_message(NULL_POINTER)), "a pointer is null");
});

test("CQ is refused, since this module leaves it out", () => {
  assert.equal(c.quernel_cq_describe(...slice(oddBytes(96)), floats(3).byteOffset), UNSUPPORTED_TYPE);
});
