/** `deno run -A tests/tui/screenshot.ts` draws docs/images/terminal.png from the built file. The model is scripted. */
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { serveModel } from "../support/model.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { launch, PROMPT } from "./chat.ts";

const COLOURS = { 1: "#f07f7f", 2: "#8fce8f", 6: "#6cc5d1", 13: "#d49cec" };

/** Each cell of the terminal's screen, as a browser draws it. */
async function photograph({ terminal }, path) {
  const { active } = terminal.buffer;
  const cellOf = (x, y) => {
    const cell = active.getLine(active.baseY + y).getCell(x);
    const style = [
      `width:${cell.getWidth() * 9}px`,
      cell.isFgPalette() && `color:${COLOURS[cell.getFgColor()]}`,
      cell.isBold() && "font-weight:bold",
      cell.isDim() && "opacity:.55",
      cell.isItalic() && "font-style:italic",
      cell.isUnderline() && "text-decoration:underline",
      cell.getChars() === "│" && "transform:scaleY(1.12)",
      x === active.cursorX && y === active.cursorY && x > 0 && "box-shadow:-2px 0 #d8dbe0",
    ];
    return `<span style="${style.filter(Boolean).join(";")}">&#${cell.getCode() || 32};</span>`;
  };
  const range = (length) => Array.from({ length }, (_, n) => n);
  const rows = range(terminal.rows).map((y) => `<div>${range(terminal.cols).map((x) => cellOf(x, y)).join("")}</div>`);
  const executablePath = Deno.env.get("PATH").split(":").map((bin) => `${bin}/chromium`).find((file) =>
    existsSync(file)
  );
  await using browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ deviceScaleFactor: 1.25 });
  await page.setContent(`<style>
    main { width: max-content; padding: 22px 16px 4px 24px; border-radius: 10px; background: #16181d; color: #d8dbe0 }
    div { display: flex; font: 15px/20px "DejaVu Sans Mono", monospace; white-space: pre }
  </style><main>${rows.join("")}</main>`);
  await page.locator("main").screenshot({ path, omitBackground: true });
}

if (import.meta.main) {
  using ws = workspace();
  const cwd = `${ws.user}/shop`;
  for (let n = 0; n < 41; n++) ws.write(`${cwd}/src/part${n}.sh`, `echo ${n}\n`);
  ws.write(
    `${cwd}/src/price.sh`,
    "total() {\n  local price=$1 percent=$2\n  echo $((price * (1 - percent / 100)))\n}\n",
  );
  ws.write(`${cwd}/test.sh`, '. src/price.sh\n[ "$(total 200 25)" = 150 ] && echo "ok: 25% off 200 is 150"\n', {
    mode: 0o755,
  });
  const code = `const { paths } = await tools.glob({ pattern: "src/*.sh" });
const files = await Promise.all(paths.map((file_path) => tools.read({ file_path })));
return files.filter(({ text }) => text.includes("percent")).map(({ path }) => path)[0];`;
  const edit = { file_path: "src/price.sh", old_string: "(1 - percent / 100)", new_string: "(100 - percent) / 100" };
  const usage = (total, cached) => ({ prompt_tokens: total, completion_tokens: 90, prompt_cache_hit_tokens: cached });
  await using model = serveModel([
    {
      reasoning: "One program can read every file and tell me which of them works out discounts.",
      calls: [{ name: "run_code", args: { code, description: "Find where discounts are worked out" } }],
      usage: usage(2500, 2304),
    },
    { calls: [{ name: "edit", args: edit }], usage: usage(2700, 2560) },
    { calls: [{ name: "bash", args: { command: "./test.sh" } }], usage: usage(2900, 2688) },
    {
      text: "**Fixed.** Shell arithmetic has only whole numbers, so `percent / 100` was always 0.\n\n" +
        "- `total` now multiplies first and divides last.\n- No other file works out a discount.",
      usage: usage(3050, 2944),
    },
  ]);
  await using term = await launch(ws, { model, cwd, columns: 94, rows: 31 });
  await term.waitFor(PROMPT);
  term.type("Discounts have no effect on the total. Find out why, and fix it.\r");
  await term.settled("No other file");
  await photograph(term, `${ROOT}/docs/images/terminal.png`);
}
