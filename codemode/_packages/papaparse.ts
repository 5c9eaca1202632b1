/**
 * The package, made to read a file the same however it was saved. Left to itself it keeps the CR of a line break inside
 * quotes, and takes semicolons for text if the file has two columns, or decimal commas. A `newline` or a `delimiter`
 * that the program gives is left to the package.
 */
// @ts-types="@types/papaparse"
import Papa from "papaparse";

const DELIMITERS = [",", ";", "\t", "|"];
/** Excel's way to name the delimiter. */
const SEP_LINE = /^\ufeff?"?sep=(.)"?\r?\n/i;
const PLAIN_COMMA = /(?<!\d),|,(?!\d)/;
const nativeParse = Papa.parse;

function parse(input: string, options: Papa.ParseConfig = {}): Papa.ParseResult<unknown> {
  if (typeof input !== "string") throw new TypeError("Papa.parse takes text, such as (await tools.read(...)).text.");
  const [sepLine = "", named] = (!options.delimiter && input.match(SEP_LINE)) || [];
  const isCrlf = !options.newline && input.includes("\r\n");
  const text = isCrlf ? input.slice(sepLine.length).replaceAll("\r\n", "\n") : input.slice(sepLine.length);
  const result = nativeParse(text, { ...options, delimiter: options.delimiter || named || delimiterOf(text, options) });
  if (isCrlf && result) result.meta.linebreak = "\r\n";
  return result;
}

/** Of those that part each of the first rows into as many fields, the one that gives the most. */
function delimiterOf(text: string, options: Papa.ParseConfig): string | undefined {
  const { comments, quoteChar, escapeChar, newline, delimitersToGuess = DELIMITERS } = options;
  const widthWith = (delimiter: string): number => {
    const sample = { comments, quoteChar, escapeChar, newline, delimiter, preview: 10 };
    const { data } = nativeParse<string[]>(text, { ...sample, skipEmptyLines: "greedy" });
    return data.every((row) => row.length === data[0].length) ? data[0]?.length ?? 0 : 0;
  };
  // Every comma is a decimal one.
  if (delimitersToGuess.includes(";") && widthWith(";") > 1 && !PLAIN_COMMA.test(text)) return ";";
  const widths = delimitersToGuess.map(widthWith);
  const widest = Math.max(...widths);
  return widest > 1 ? delimitersToGuess[widths.indexOf(widest)] : undefined;
}

export default Object.assign(Papa, { parse });
