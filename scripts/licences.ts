/** Prints the licence of every npm package that the single file may hold. A package without one fails the release. */
import { PACKAGES } from "../codemode/_modules.ts";
import { SCRIPTS } from "../plugins/frontends/web/_bundle.ts";
import { entries, run } from "./bundle.ts";

interface Package {
  name: string;
  version: string;
  dependencies: string[];
  localPath: string;
}

const used = new Map<string, Package>();
for (
  const entry of [
    ...entries(),
    ...PACKAGES.values().map(({ entry }) => entry),
    ...SCRIPTS.values().map(({ entry }) => entry),
  ]
) {
  const info = JSON.parse(new TextDecoder().decode(await run(Deno.execPath(), ["info", "--json", entry])));
  const add = (id: string): void => {
    if (used.has(id)) return;
    used.set(id, info.npmPackages[id]);
    used.get(id)!.dependencies.forEach(add);
  };
  for (const { npmPackage } of info.modules) if (npmPackage) add(npmPackage);
}

console.log(`Tenon's single file holds the Deno ${Deno.version.deno} runtime and code from these packages.`);
for (const { name, version, localPath } of [...used.values()].sort((a, b) => a.name < b.name ? -1 : 1)) {
  const { license } = JSON.parse(Deno.readTextFileSync(`${localPath}/package.json`));
  const texts = [...Deno.readDirSync(localPath)]
    .filter((file) => file.isFile && /^(licen[cs]e|copying|notice)/i.test(file.name))
    .map((file) => Deno.readTextFileSync(`${localPath}/${file.name}`).trim());
  if (!license && texts.length === 0) throw new Error(`${name} ${version} states no licence.`);
  console.log(`\n${"=".repeat(80)}\n${name} ${version} (${license ?? "see below"})\n\n${texts.join("\n\n")}`);
}
