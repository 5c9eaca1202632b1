/** `deno task types [FOLDER]`: what `tenon plugin types` writes, in any folder. It prints the `deno.json` to use it. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { DIST } from "./bundle.ts";
import { sdkFiles } from "./sdk.ts";

const folder = resolve(Deno.env.get("INIT_CWD") ?? ".", Deno.args[0] ?? `${DIST}/types`);
for (const [path, text] of Object.entries(await sdkFiles())) {
  mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
  writeFileSync(`${folder}/${path}`, text);
}
console.log(JSON.stringify({ imports: { tenon: `${folder}/tenon.js`, zod: `${folder}/zod.js` } }, null, 2));
