// Writes small PDFs. They have no cross-reference table, which readers rebuild.

const HELVETICA = '/Subtype/Type1/BaseFont/Helvetica';

/** The content of a page with one line of text. */
export const saying = (text) => `BT /F1 12 Tf 20 40 Td (${text}) Tj ET`;

/** `contents` has a stream for each page. The options are more entries for the dictionaries that they name. */
export function pdfOf(contents, { font = HELVETICA, page = '', stream = '', trailer = '' } = {}) {
  const pages = contents.map(
    (content, at) => `${2 * at + 3} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents ${2 * at + 4} 0 R
/Resources<</Font<</F1<</Type/Font${font}>>>>>>${page}>>endobj
${2 * at + 4} 0 obj<</Length ${content.length}${stream}>>stream\n${content.toString('latin1')}\nendstream endobj\n`,
  );
  const kids = contents.map((_, at) => `${2 * at + 3} 0 R`).join(' ');
  const file = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[${kids}]/Count ${contents.length}>>endobj
${pages.join('')}trailer<</Root 1 0 R${trailer}>>
%%EOF`;
  return Buffer.from(file, 'latin1');
}
