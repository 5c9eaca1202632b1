/** Writes `dist/tenon`: bundles the program, seals it in one file, and checks that the file works. */
import { parseArgs } from "node:util";
import { bundle, DIST, run, UNSTABLE } from "./bundle.ts";
import { pack } from "./pack.ts";
import { selfCheck } from "./self_check.ts";

const { values: flags } = parseArgs({
  args: Deno.args,
  options: { compile: { type: "boolean" }, pack: { type: "boolean" }, target: { type: "string" } },
});
const output = `${DIST}/tenon${(flags.target ?? Deno.build.target).includes("windows") ? ".exe" : ""}`;
const folder = `${DIST}/bundle`;

await bundle(folder);
let form = "compiled";
try {
  if (!flags.pack) await compile();
} catch (error) {
  if (flags.compile || flags.target) throw error;
  console.error(
    `Packing, since the compiled form is not to be had here: ${
      (error as Error).message.match(/^error: (.*)/m)?.[1] ?? error
    }`,
  );
  flags.pack = true;
}
if (flags.pack) {
  form = "packed";
  await pack(folder, output);
  await selfCheck(output);
}
console.log(`Built ${output}: the ${form} form, ${(Deno.statSync(output).size / 2 ** 20).toFixed(1)} MiB.`);

async function compile(): Promise<void> {
  const target = flags.target ? [`--target=${flags.target}`] : [];
  const options = [
    "-A",
    "--no-prompt",
    "--no-check",
    "--no-config",
    "--no-lock",
    ...UNSTABLE,
    `--include=${folder}`,
    `--output=${output}`,
  ];
  await run(Deno.execPath(), ["compile", ...options, ...target, `${folder}/mod.js`]);
  if ((flags.target ?? Deno.build.target) === Deno.build.target) await selfCheck(output);
  else console.error(`The file is for ${flags.target}, so it could not be self-checked here.`);
}
