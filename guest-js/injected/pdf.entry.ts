// The text of a PDF, by pdf.js. It runs in a hidden tab that serves one file, and parses in a worker of that tab.

import { GlobalWorkerOptions, getDocument, type PDFPageProxy } from 'pdfjs-dist/legacy/build/pdf.mjs';
import { fromBase64 } from './base64.ts';

const MAX_PAGES = 2000;
const MAX_CHARACTERS = 8 << 20;
const NO_TEXT = '[This PDF has no text. Its pages may be pictures, which a screenshot shows.]';

/** `host/browser/context/hidden_tabs/pdf_text.rs` is the other half. */
type Answer = { text: string } | { refusal: string } | { failure: string };
/** In base64, by file name. */
type CharacterMaps = Record<string, string>;

const bytesOf = (base64: string) => new Uint8Array(fromBase64(base64));

/** The worker inherits this, so neither half can evaluate a string or reach the network. */
function confine(): void {
  const policy = { httpEquiv: 'content-security-policy', content: "default-src 'none'; worker-src blob:" };
  document.head.append(Object.assign(document.createElement('meta'), policy));
}

/** In pieces, so that an endless page can be given up. Filled fields are no part of a page's content. */
async function* textOf(page: PDFPageProxy): AsyncGenerator<string> {
  for await (const { items } of page.streamTextContent()) {
    for (const { str, hasEOL } of items) yield hasEOL ? `${str}\n` : str;
  }
  for (const { fieldName, alternativeText, fieldValue, password, hidden } of await page.getAnnotations()) {
    const value = [fieldValue ?? []].flat().join(', ');
    if (value && !password && !hidden) yield `\n${alternativeText || fieldName}: ${value}`;
  }
}

async function read(base64: string, maps: CharacterMaps): Promise<Answer> {
  // Many Chinese, Japanese and Korean files only name the map from their codes to characters.
  class BinaryDataFactory {
    async fetch({ filename }: { filename: string }): Promise<Uint8Array> {
      if (!Object.hasOwn(maps, filename)) throw new Error(`${filename} is not bundled`);
      return bytesOf(maps[filename] as string);
    }
  }
  const pdf = await getDocument({ data: bytesOf(base64), BinaryDataFactory, useWasm: false, verbosity: 0 }).promise;
  const { numPages } = pdf;
  if (numPages > MAX_PAGES) return { refusal: `the PDF has ${numPages} pages, and ${MAX_PAGES} is the most to read` };
  const pages: string[] = [];
  let characters = 0;
  for (let number = 1; number <= numPages; number++) {
    let text = '';
    for await (const piece of textOf(await pdf.getPage(number))) {
      text += piece;
      characters += piece.length;
      if (characters > MAX_CHARACTERS) return { refusal: `the PDF has over ${MAX_CHARACTERS >> 20} Mi characters` };
    }
    pages.push(text.trim().toWellFormed());
  }
  if (!pages.some(Boolean)) return { text: NO_TEXT };
  const headed = (text: string, at: number) => (numPages > 1 ? `[Page ${at + 1} of ${numPages}]\n${text}` : text);
  return { text: pages.map(headed).join('\n\n') };
}

function explain({ name, message }: Error): Answer {
  return { failure: name === 'PasswordException' ? 'it needs a password' : message };
}

export default function readPdf(base64: string, workerSource: string, maps: CharacterMaps): Promise<Answer> {
  confine();
  const worker = new Worker(URL.createObjectURL(new Blob([workerSource], { type: 'text/javascript' })));
  GlobalWorkerOptions.workerPort = worker;
  return new Promise((resolve) => {
    worker.addEventListener('message', ({ data }) => data.refusal && resolve(data));
    worker.addEventListener('error', ({ message }) => resolve({ failure: message ?? 'pdf.js did not start' }));
    read(base64, maps).catch(explain).then(resolve);
  });
}
