// Serves each file of libraries/ as a page, at its name without the extension.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { serve } from '../support/site.mjs';

export async function serveLibraries() {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('libraries/*', import.meta.url))],
    define: { 'process.env.NODE_ENV': '"production"' },
    jsx: 'automatic',
    bundle: true,
    write: false,
    outdir: '/',
  });
  return serve((request, response) => {
    const file = outputFiles.find(({ path }) => path === request.url);
    const type = file ? { js: 'text/javascript', css: 'text/css' }[file.path.split('.').at(-1)] : 'text/html';
    response.setHeader('content-type', `${type}; charset=utf-8`);
    response.end(
      file?.contents ??
        `<!doctype html><link rel="stylesheet" href="${request.url}.css"><body><script src="${request.url}.js"></script>`,
    );
  });
}
