/** Writes `dist/tenon`: bundles the program, seals it in one file, and checks that the file works. */
import { rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { bundle, DENO_FLAGS, DIST, ROOT, run } from "./bundle.ts";
import { pack } from "./pack.ts";
import { sdkFiles } from "./sdk.ts";
import { selfCheck } from "./self_check.ts";

const { values: flags } = parseArgs({
  args: Deno.args,
  options: { compile: { type: "boolean" }, pack: { type: "boolean" }, target: { type: "string" } },
});
const { target = Deno.build.target } = flags;
const name = target.includes("windows") ? "tenon.exe" : "tenon";
const [output, folder] = [`${DIST}/${name}`, `${DIST}/bundle`];

// A type error must not keep anybody from trying a change. The check and the tests fail on it.
const withoutSdk = (error: Error) => console.error(`"tenon plugin new" will not work in this build. ${error.message}`);
const [sdk] = await Promise.all([sdkFiles().catch(withoutSdk), bundle(folder)]);
if (sdk) Deno.writeTextFileSync(`${folder}/sdk.txt`, JSON.stringify(sdk));
// `tenon permissions` prints flags for `deno run mod.ts`, which must be let to read its own workers.
Deno.writeTextFileSync(`${folder}/checkout.txt`, ROOT);
const isCompiled = !flags.pack && await compile().then(() => true, (error: Error) => {
  if (flags.compile || flags.target) throw error;
  const cause = error.message.replace(/^[^]*?error: /, "").replace(/\s+/g, " ").trim();
  console.error(`Packing, since the compiled form is not to be had here: ${cause}`);
  return false;
});
if (!isCompiled) {
  await pack(folder, output);
  await selfCheck(output);
}
const size = (Deno.statSync(output).size / 2 ** 20).toFixed(1);
console.log(`Built ${output}: the ${isCompiled ? "compiled" : "packed"} form, ${size} MiB.`);

/** Staged and renamed, since Deno will not overwrite a packed file, and the new one may fail its check. */
async function compile(): Promise<void> {
  const staged = `${DIST}/new-${name}`;
  const options = ["-A", "--no-prompt", "--no-check", "--no-config", "--no-lock", ...DENO_FLAGS, `--target=${target}`];
  try {
    await run(Deno.execPath(), [
      "compile",
      ...options,
      // It would be read from the shared temp folder, where another user could plant one.
      "--no-code-cache",
      `--include=${folder}`,
      `--output=${staged}`,
      `${folder}/mod.js`,
    ]);
    if (target === Deno.build.target) await selfCheck(staged);
    else console.error(`The file is for ${target}, so it could not be self-checked here.`);
    await Deno.rename(staged, output);
  } finally {
    rmSync(staged, { force: true });
  }
}
