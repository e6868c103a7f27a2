// Draws our medians as shares of Playwright MCP's, on a logarithmic axis, as SVG.

const PEER = 'pw-mcp';
const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 230, 30, 56, 24];
const TICKS = [0.01, 0.1, 1, 10, 100];
const [WINS, LOSES, INK] = ['#2a7f62', '#c0452b', '#333'];

const position = (ratio) => {
  const share = Math.log(ratio / TICKS[0]) / Math.log(TICKS.at(-1) / TICKS[0]);
  return Math.round(LEFT + Math.min(1, Math.max(0, share)) * (WIDTH - LEFT - RIGHT));
};
const text = (x, y, anchor, content) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${INK}">${content}</text>`;

function bar({ metric, ratios }, index) {
  const ratio = ratios[PEER];
  const [y, even, end] = [TOP + index * ROW, position(1), position(ratio)];
  const value = `${Number(ratio.toPrecision(2))}×`;
  return [
    text(LEFT - 12, y + 13, 'end', metric.replace(/ \((ms|MiB)\)$/, '')),
    `<rect x="${Math.min(even, end)}" y="${y}" width="${Math.abs(even - end)}" height="17" fill="${ratio <= 1 ? WINS : LOSES}"/>`,
    ratio <= 1 ? text(even + 6, y + 13, 'start', value) : text(even - 6, y + 13, 'end', value),
  ];
}

export function chart(results) {
  const rows = results.filter(({ ratios }) => ratios[PEER]);
  const bottom = TOP + rows.length * ROW;
  const grid = TICKS.flatMap((tick) => [
    `<path d="M${position(tick)} ${TOP - 8}V${bottom}" stroke="${tick === 1 ? INK : '#ddd'}"/>`,
    text(position(tick), bottom + 16, 'middle', `${tick}×`),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13">`,
    '<title>Wasmwright compared with Playwright MCP</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(
      WIDTH / 2,
      26,
      'middle',
      'Wasmwright divided by Playwright MCP with its settle wait off. Left is faster or smaller.',
    ),
    ...grid,
    ...rows.flatMap(bar),
    '</svg>\n',
  ].join('\n');
}
