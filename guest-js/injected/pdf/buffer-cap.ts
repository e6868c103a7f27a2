// pdf.js has no limit on what a stream may unpack to, and a few kilobytes can ask for all of the browser's memory.

const MAX_BUFFER_BYTES = 256 << 20;

// pdf.js then unpacks by itself, into one array that it doubles.
Reflect.deleteProperty(globalThis, 'DecompressionStream');

globalThis.Uint8Array = new Proxy(Uint8Array, {
  construct(original, parameters) {
    if (typeof parameters[0] === 'number' && parameters[0] > MAX_BUFFER_BYTES) {
      const refusal = `a stream of the PDF unpacks to more than ${MAX_BUFFER_BYTES >> 20} MiB`;
      // pdf.js would catch the error, and go on without that stream.
      postMessage({ refusal });
      throw new RangeError(refusal);
    }
    return Reflect.construct(original, parameters);
  },
});
