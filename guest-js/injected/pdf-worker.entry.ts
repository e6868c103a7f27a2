// The half of pdf.js that parses, for the worker that `pdf.entry.ts` starts.

import './pdf/buffer-cap.ts';
import 'pdfjs-dist/legacy/build/pdf.worker.mjs';
