/** Draws `docs/images/performance.svg` from the first table of `docs/performance.md`. */
import { ROOT } from "../support/workspace.ts";

const SERIES = [["Tenon", "#b45309"], ["pi", "#8a8580"], ["Codex", "#c9c4bd"]];
const [LEFT, WIDTH, BAR] = [270, 430, 11];

const rows = [...Deno.readTextFileSync(`${ROOT}/docs/performance.md`).matchAll(/^\| (.+?) \|( [\d,.]+ \/ .+)$/gm)]
  .map(([, name, cells]) => ({ name: name.replaceAll("`", ""), times: cells.match(/[\d,.]+(?= \/)/g) }));
const number = (text) => Number(text.replaceAll(",", ""));

let y = 48;
const bars = rows.flatMap(({ name, times }) => {
  const slowest = Math.max(...times.map(number));
  const label = `<text x="${LEFT - 10}" y="${y + 10}" text-anchor="end">${name}</text>`;
  const drawn = times.map((time, index) => {
    const [top, width] = [y + index * (BAR + 2), (WIDTH * number(time) / slowest).toFixed(1)];
    return `<rect x="${LEFT}" y="${top}" width="${width}" height="${BAR}" fill="${SERIES[index][1]}"/>` +
      `<text x="${LEFT + 5 + Number(width)}" y="${top + 9}" font-size="11">${time}</text>`;
  });
  y += times.length * (BAR + 2) + 12;
  return [label, ...drawn];
});
const legend = SERIES.map(([name, fill], index) =>
  `<rect x="${LEFT + index * 70}" y="17" width="11" height="11" fill="${fill}"/>` +
  `<text x="${LEFT + index * 70 + 16}" y="27">${name}</text>`
);
Deno.writeTextFileSync(
  `${ROOT}/docs/images/performance.svg`,
  [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 ${y + 4}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...legend,
    `<text x="750" y="27" text-anchor="end" font-size="11">ms; each row has its own scale</text>`,
    ...bars,
    "</svg>\n",
  ].join("\n"),
);
